finished: true
frames: 400000
seconds: 57.632
coverage: 212
episodes: 1312
successful_episodes: 0
