finished: true
frames: 400000
seconds: 50.116
coverage: 368
episodes: 1312
successful_episodes: 0
