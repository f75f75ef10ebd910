finished: true
frames: 400000
seconds: 45.441
coverage: 454
episodes: 4546
successful_episodes: 3903
first_success_frame: 147712
