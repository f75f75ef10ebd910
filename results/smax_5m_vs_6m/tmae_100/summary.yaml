finished: true
frames: 1000000
seconds: 206.555
coverage: 7404
episodes: 72558
successful_episodes: 39
first_success_frame: 362112
