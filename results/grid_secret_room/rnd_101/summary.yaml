finished: true
frames: 400000
seconds: 53.015
coverage: 458
episodes: 1312
successful_episodes: 0
