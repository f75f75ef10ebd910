finished: true
frames: 300000
seconds: 44.503
coverage: 814
episodes: 992
successful_episodes: 0
