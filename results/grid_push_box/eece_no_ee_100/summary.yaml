finished: true
frames: 300000
seconds: 58.84
coverage: 907
episodes: 992
successful_episodes: 0
