finished: true
frames: 400000
seconds: 57.116
coverage: 220
episodes: 1312
successful_episodes: 0
