finished: true
frames: 3000000
seconds: 1097.064
coverage: 13525
episodes: 158693
successful_episodes: 434
first_success_frame: 35008
