finished: true
frames: 160000
seconds: 83.893
coverage: 11890
episodes: 1600
