finished: true
frames: 300000
seconds: 45.313
coverage: 1006
episodes: 19316
successful_episodes: 19227
first_success_frame: 12352
