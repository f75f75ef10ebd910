finished: true
frames: 400000
seconds: 103.164
coverage: 2392
episodes: 25929
successful_episodes: 18153
first_success_frame: 2368
