finished: true
frames: 160000
seconds: 86.744
coverage: 19104
episodes: 1600
