finished: true
frames: 400000
seconds: 130.996
coverage: 300
episodes: 1312
successful_episodes: 0
