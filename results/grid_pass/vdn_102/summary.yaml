finished: true
frames: 400000
seconds: 58.852
coverage: 235
episodes: 1312
successful_episodes: 0
