finished: true
frames: 400000
seconds: 70.454
coverage: 394
episodes: 7563
successful_episodes: 7336
first_success_frame: 45280
