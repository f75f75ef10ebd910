finished: true
frames: 400000
seconds: 50.389
coverage: 314
episodes: 1312
successful_episodes: 0
