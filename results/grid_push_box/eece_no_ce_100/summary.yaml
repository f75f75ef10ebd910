finished: true
frames: 300000
seconds: 45.054
coverage: 820
episodes: 992
successful_episodes: 0
