finished: true
frames: 400000
seconds: 38.949
coverage: 292
episodes: 6241
successful_episodes: 5773
first_success_frame: 93952
