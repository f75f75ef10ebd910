finished: true
frames: 1000000
seconds: 293.958
coverage: 15477
episodes: 36043
successful_episodes: 421
first_success_frame: 138688
