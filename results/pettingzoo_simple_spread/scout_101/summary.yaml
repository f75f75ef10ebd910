finished: true
frames: 160000
seconds: 80.653
coverage: 9535
episodes: 1600
