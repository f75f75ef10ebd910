finished: true
frames: 400000
seconds: 144.524
coverage: 390
episodes: 1312
successful_episodes: 0
