finished: true
frames: 400000
seconds: 70.678
coverage: 462
episodes: 5726
successful_episodes: 5299
first_success_frame: 66304
