finished: true
frames: 400000
seconds: 73.105
coverage: 280
episodes: 1312
successful_episodes: 0
