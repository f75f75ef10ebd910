finished: true
frames: 600000
seconds: 158.072
coverage: 24015
episodes: 6001
successful_episodes: 32
first_success_frame: 94680
