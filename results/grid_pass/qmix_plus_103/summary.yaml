finished: true
frames: 400000
seconds: 33.692
coverage: 334
episodes: 1312
successful_episodes: 0
