finished: true
frames: 400000
seconds: 33.602
coverage: 342
episodes: 1312
successful_episodes: 0
