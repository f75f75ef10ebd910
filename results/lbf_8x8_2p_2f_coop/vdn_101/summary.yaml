finished: true
frames: 300000
seconds: 79.036
coverage: 430
episodes: 6000
successful_episodes: 0
