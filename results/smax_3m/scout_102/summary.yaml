finished: true
frames: 600000
seconds: 97.93
coverage: 2927
episodes: 37705
successful_episodes: 23312
first_success_frame: 19520
