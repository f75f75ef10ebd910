finished: true
frames: 400000
seconds: 53.061
coverage: 234
episodes: 1312
successful_episodes: 0
