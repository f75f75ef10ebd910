finished: true
frames: 160000
seconds: 89.105
coverage: 13064
episodes: 1600
