finished: true
frames: 160000
seconds: 64.742
coverage: 15220
episodes: 1600
