finished: true
frames: 600000
seconds: 108.324
coverage: 2607
episodes: 36401
successful_episodes: 19084
first_success_frame: 50432
