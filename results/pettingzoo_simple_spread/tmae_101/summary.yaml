finished: true
frames: 160000
seconds: 60.558
coverage: 17828
episodes: 1600
