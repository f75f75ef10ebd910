finished: true
frames: 400000
seconds: 57.023
coverage: 379
episodes: 2635
successful_episodes: 1583
first_success_frame: 276800
