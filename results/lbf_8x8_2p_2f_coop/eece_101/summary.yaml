finished: true
frames: 300000
seconds: 101.192
coverage: 465
episodes: 6553
successful_episodes: 1181
first_success_frame: 68576
