finished: true
frames: 400000
seconds: 70.411
coverage: 175
episodes: 1312
successful_episodes: 0
