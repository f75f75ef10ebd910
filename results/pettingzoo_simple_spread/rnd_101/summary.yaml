finished: true
frames: 160000
seconds: 64.598
coverage: 16993
episodes: 1600
