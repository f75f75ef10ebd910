finished: true
frames: 400000
seconds: 47.694
coverage: 456
episodes: 1626
successful_episodes: 466
first_success_frame: 172416
