finished: true
frames: 400000
seconds: 159.43
coverage: 278
episodes: 1312
successful_episodes: 0
