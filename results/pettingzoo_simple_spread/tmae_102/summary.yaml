finished: true
frames: 160000
seconds: 72.797
coverage: 19244
episodes: 1600
