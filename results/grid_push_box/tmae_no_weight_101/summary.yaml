finished: true
frames: 300000
seconds: 26.66
coverage: 1076
episodes: 15873
successful_episodes: 15662
first_success_frame: 41408
