finished: true
frames: 400000
seconds: 80.785
coverage: 496
episodes: 5151
successful_episodes: 4585
first_success_frame: 65760
