finished: true
frames: 400000
seconds: 42.03
coverage: 479
episodes: 1312
successful_episodes: 0
