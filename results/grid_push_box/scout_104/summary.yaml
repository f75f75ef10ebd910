finished: true
frames: 300000
seconds: 51.801
coverage: 1051
episodes: 19098
successful_episodes: 19022
first_success_frame: 12192
