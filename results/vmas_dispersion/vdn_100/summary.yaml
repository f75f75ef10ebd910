finished: true
frames: 600000
seconds: 103.195
coverage: 16369
episodes: 6000
successful_episodes: 2
first_success_frame: 155760
