finished: true
frames: 160000
seconds: 66.651
coverage: 18489
episodes: 1600
