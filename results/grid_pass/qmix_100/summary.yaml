finished: true
frames: 400000
seconds: 70.796
coverage: 210
episodes: 1312
successful_episodes: 0
