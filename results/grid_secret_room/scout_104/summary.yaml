finished: true
frames: 400000
seconds: 57.61
coverage: 448
episodes: 5786
successful_episodes: 5370
first_success_frame: 66304
