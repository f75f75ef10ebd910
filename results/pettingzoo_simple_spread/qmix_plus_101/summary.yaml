finished: true
frames: 160000
seconds: 55.122
coverage: 18791
episodes: 1600
