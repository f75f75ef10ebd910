finished: true
frames: 400000
seconds: 42.616
coverage: 408
episodes: 5833
successful_episodes: 5385
first_success_frame: 76256
