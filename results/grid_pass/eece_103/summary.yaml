finished: true
frames: 400000
seconds: 72.193
coverage: 339
episodes: 1601
successful_episodes: 347
first_success_frame: 265824
