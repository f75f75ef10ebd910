finished: true
frames: 160000
seconds: 79.393
coverage: 16993
episodes: 1600
