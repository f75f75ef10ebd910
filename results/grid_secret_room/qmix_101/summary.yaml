finished: true
frames: 400000
seconds: 71.859
coverage: 220
episodes: 1312
successful_episodes: 0
