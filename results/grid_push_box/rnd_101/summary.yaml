finished: true
frames: 300000
seconds: 42.403
coverage: 1161
episodes: 12773
successful_episodes: 12383
first_success_frame: 91552
