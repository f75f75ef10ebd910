finished: true
frames: 400000
seconds: 67.18
coverage: 376
episodes: 8414
successful_episodes: 8310
first_success_frame: 7264
