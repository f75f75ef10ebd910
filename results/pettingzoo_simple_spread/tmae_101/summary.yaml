finished: true
frames: 160000
seconds: 72.193
coverage: 17828
episodes: 1600
