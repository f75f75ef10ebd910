finished: true
frames: 300000
seconds: 25.931
coverage: 822
episodes: 992
successful_episodes: 0
