finished: true
frames: 400000
seconds: 73.644
coverage: 304
episodes: 1312
successful_episodes: 0
