finished: true
frames: 160000
seconds: 59.362
coverage: 16485
episodes: 1600
