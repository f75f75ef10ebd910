finished: true
frames: 3000000
seconds: 1471.9
coverage: 13665
episodes: 175264
successful_episodes: 14192
first_success_frame: 9984
