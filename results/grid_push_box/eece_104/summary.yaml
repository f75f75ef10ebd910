finished: true
frames: 300000
seconds: 56.407
coverage: 1006
episodes: 9854
successful_episodes: 9406
first_success_frame: 102496
