finished: true
frames: 400000
seconds: 62.596
coverage: 220
episodes: 1312
successful_episodes: 0
