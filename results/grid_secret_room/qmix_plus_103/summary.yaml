finished: true
frames: 400000
seconds: 37.111
coverage: 287
episodes: 1312
successful_episodes: 0
