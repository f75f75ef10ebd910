finished: true
frames: 300000
seconds: 43.962
coverage: 1060
episodes: 19316
successful_episodes: 19232
first_success_frame: 12192
