finished: true
frames: 400000
seconds: 45.85
coverage: 353
episodes: 3699
successful_episodes: 2917
first_success_frame: 130784
