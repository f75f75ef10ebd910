finished: true
frames: 300000
seconds: 58.482
coverage: 495
episodes: 6002
successful_episodes: 11
first_success_frame: 144576
