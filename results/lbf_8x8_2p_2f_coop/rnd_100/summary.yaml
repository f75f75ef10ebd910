finished: true
frames: 300000
seconds: 82.165
coverage: 467
episodes: 6015
successful_episodes: 62
first_success_frame: 100800
