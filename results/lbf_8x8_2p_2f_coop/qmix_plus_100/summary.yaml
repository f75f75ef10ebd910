finished: true
frames: 300000
seconds: 70.118
coverage: 522
episodes: 6859
successful_episodes: 1700
first_success_frame: 124288
