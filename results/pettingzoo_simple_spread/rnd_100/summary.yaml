finished: true
frames: 160000
seconds: 63.872
coverage: 17896
episodes: 1600
