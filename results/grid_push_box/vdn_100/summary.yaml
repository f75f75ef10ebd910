finished: true
frames: 300000
seconds: 46.07
coverage: 937
episodes: 992
successful_episodes: 0
