finished: true
frames: 300000
seconds: 40.024
coverage: 969
episodes: 992
successful_episodes: 0
