finished: true
frames: 400000
seconds: 42.675
coverage: 353
episodes: 6951
successful_episodes: 6550
first_success_frame: 89408
