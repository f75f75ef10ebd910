finished: true
frames: 160000
seconds: 85.866
coverage: 18344
episodes: 1600
