finished: true
frames: 160000
seconds: 120.075
coverage: 17888
episodes: 1600
