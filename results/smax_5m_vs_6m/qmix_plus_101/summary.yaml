finished: true
frames: 3000000
seconds: 1284.102
coverage: 15463
episodes: 121049
successful_episodes: 40571
first_success_frame: 162880
