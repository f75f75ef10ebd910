finished: true
frames: 300000
seconds: 71.482
coverage: 516
episodes: 6190
successful_episodes: 467
first_success_frame: 111152
