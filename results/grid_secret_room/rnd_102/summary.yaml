finished: true
frames: 400000
seconds: 53.333
coverage: 347
episodes: 1610
successful_episodes: 407
first_success_frame: 333184
