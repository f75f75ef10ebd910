finished: true
frames: 300000
seconds: 104.661
coverage: 1386
episodes: 5949
successful_episodes: 5377
first_success_frame: 126144
