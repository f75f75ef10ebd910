finished: true
frames: 160000
seconds: 78.071
coverage: 18088
episodes: 1600
