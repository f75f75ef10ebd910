finished: true
frames: 400000
seconds: 53.304
coverage: 414
episodes: 6585
successful_episodes: 6167
first_success_frame: 99488
