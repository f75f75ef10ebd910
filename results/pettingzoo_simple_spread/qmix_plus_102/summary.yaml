finished: true
frames: 160000
seconds: 54.164
coverage: 18174
episodes: 1600
