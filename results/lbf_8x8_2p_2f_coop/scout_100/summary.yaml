finished: true
frames: 300000
seconds: 114.237
coverage: 413
episodes: 6009
successful_episodes: 35
first_success_frame: 79520
