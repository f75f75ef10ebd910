finished: true
frames: 400000
seconds: 58.369
coverage: 323
episodes: 1312
successful_episodes: 0
