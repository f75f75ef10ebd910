finished: true
frames: 300000
seconds: 42.993
coverage: 1120
episodes: 13294
successful_episodes: 13156
first_success_frame: 11680
