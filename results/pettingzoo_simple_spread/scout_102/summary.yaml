finished: true
frames: 160000
seconds: 84.883
coverage: 15981
episodes: 1600
