finished: true
frames: 400000
seconds: 80.015
coverage: 217
episodes: 1312
successful_episodes: 0
