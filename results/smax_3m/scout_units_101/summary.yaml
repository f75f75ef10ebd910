finished: true
frames: 400000
seconds: 102.612
coverage: 2524
episodes: 25254
successful_episodes: 16284
first_success_frame: 3904
