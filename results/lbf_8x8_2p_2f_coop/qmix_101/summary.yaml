finished: true
frames: 300000
seconds: 86.024
coverage: 424
episodes: 6000
successful_episodes: 0
