finished: true
frames: 400000
seconds: 36.199
coverage: 348
episodes: 1312
successful_episodes: 0
