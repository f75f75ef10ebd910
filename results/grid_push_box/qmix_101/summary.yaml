finished: true
frames: 300000
seconds: 78.514
coverage: 743
episodes: 992
successful_episodes: 0
