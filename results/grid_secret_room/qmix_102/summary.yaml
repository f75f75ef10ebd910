finished: true
frames: 400000
seconds: 68.344
coverage: 215
episodes: 1312
successful_episodes: 0
