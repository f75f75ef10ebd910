finished: true
frames: 400000
seconds: 48.171
coverage: 431
episodes: 1312
successful_episodes: 0
