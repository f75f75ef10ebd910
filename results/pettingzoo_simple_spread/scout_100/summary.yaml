finished: true
frames: 160000
seconds: 72.613
coverage: 14141
episodes: 1600
