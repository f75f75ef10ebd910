finished: true
frames: 400000
seconds: 46.257
coverage: 370
episodes: 6149
successful_episodes: 5714
first_success_frame: 110816
