finished: true
frames: 400000
seconds: 88.203
coverage: 266
episodes: 1312
successful_episodes: 0
