finished: true
frames: 160000
seconds: 62.279
coverage: 18272
episodes: 1600
