finished: true
frames: 160000
seconds: 59.33
coverage: 19244
episodes: 1600
