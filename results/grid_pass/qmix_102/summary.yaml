finished: true
frames: 400000
seconds: 75.726
coverage: 216
episodes: 1312
successful_episodes: 0
