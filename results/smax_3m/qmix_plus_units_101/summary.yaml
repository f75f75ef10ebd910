finished: true
frames: 400000
seconds: 53.882
coverage: 2325
episodes: 25502
successful_episodes: 13616
first_success_frame: 48256
