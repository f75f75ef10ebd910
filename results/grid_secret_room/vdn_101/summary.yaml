finished: true
frames: 400000
seconds: 54.495
coverage: 234
episodes: 1312
successful_episodes: 0
