finished: true
frames: 600000
seconds: 74.824
coverage: 2378
episodes: 37467
successful_episodes: 19750
first_success_frame: 51392
