finished: true
frames: 300000
seconds: 27.612
coverage: 1170
episodes: 14526
successful_episodes: 14276
first_success_frame: 55744
