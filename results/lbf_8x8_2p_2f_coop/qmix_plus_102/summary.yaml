finished: true
frames: 300000
seconds: 60.433
coverage: 451
episodes: 6017
successful_episodes: 57
first_success_frame: 162704
