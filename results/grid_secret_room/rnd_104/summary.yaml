finished: true
frames: 400000
seconds: 54.661
coverage: 403
episodes: 1312
successful_episodes: 0
