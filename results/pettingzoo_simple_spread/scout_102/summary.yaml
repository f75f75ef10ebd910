finished: true
frames: 160000
seconds: 77.77
coverage: 12606
episodes: 1600
