finished: true
frames: 160000
seconds: 89.127
coverage: 15614
episodes: 1600
