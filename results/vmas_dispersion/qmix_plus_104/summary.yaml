finished: true
frames: 600000
seconds: 89.363
coverage: 22579
episodes: 6000
successful_episodes: 9
first_success_frame: 107760
