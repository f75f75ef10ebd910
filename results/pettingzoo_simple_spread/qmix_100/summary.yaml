finished: true
frames: 160000
seconds: 110.991
coverage: 7618
episodes: 1600
