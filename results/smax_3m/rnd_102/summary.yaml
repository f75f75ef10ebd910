finished: true
frames: 600000
seconds: 94.13
coverage: 2455
episodes: 36637
successful_episodes: 19441
first_success_frame: 69120
