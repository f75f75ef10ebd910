finished: true
frames: 400000
seconds: 90.201
coverage: 263
episodes: 1312
successful_episodes: 0
