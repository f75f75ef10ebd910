finished: true
frames: 300000
seconds: 43.436
coverage: 1367
episodes: 12464
successful_episodes: 12095
first_success_frame: 82816
