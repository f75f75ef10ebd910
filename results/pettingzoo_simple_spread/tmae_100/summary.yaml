finished: true
frames: 160000
seconds: 65.151
coverage: 18272
episodes: 1600
