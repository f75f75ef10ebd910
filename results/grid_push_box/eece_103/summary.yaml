finished: true
frames: 300000
seconds: 56.785
coverage: 1120
episodes: 8205
successful_episodes: 7598
first_success_frame: 154176
