finished: true
frames: 600000
seconds: 102.74
coverage: 3044
episodes: 36576
successful_episodes: 22085
first_success_frame: 13248
