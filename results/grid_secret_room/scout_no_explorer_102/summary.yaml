finished: true
frames: 400000
seconds: 33.478
coverage: 302
episodes: 1312
successful_episodes: 0
