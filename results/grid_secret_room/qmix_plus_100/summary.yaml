finished: true
frames: 400000
seconds: 71.854
coverage: 332
episodes: 1312
successful_episodes: 0
