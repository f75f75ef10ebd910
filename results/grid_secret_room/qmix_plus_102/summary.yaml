finished: true
frames: 400000
seconds: 60.282
coverage: 244
episodes: 1312
successful_episodes: 0
