finished: true
frames: 160000
seconds: 104.436
coverage: 17003
episodes: 1600
