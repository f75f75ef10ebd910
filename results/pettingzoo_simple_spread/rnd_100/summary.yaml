finished: true
frames: 160000
seconds: 79.045
coverage: 17896
episodes: 1600
