finished: true
frames: 400000
seconds: 147.452
coverage: 358
episodes: 1312
successful_episodes: 0
