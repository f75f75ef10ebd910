finished: true
frames: 400000
seconds: 33.919
coverage: 332
episodes: 1312
successful_episodes: 0
