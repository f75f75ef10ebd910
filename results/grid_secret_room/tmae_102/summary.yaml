finished: true
frames: 400000
seconds: 42.696
coverage: 465
episodes: 1312
successful_episodes: 0
