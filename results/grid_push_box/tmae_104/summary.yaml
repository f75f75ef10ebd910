finished: true
frames: 300000
seconds: 33.163
coverage: 1375
episodes: 14526
successful_episodes: 14283
first_success_frame: 27392
