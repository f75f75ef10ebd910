finished: true
frames: 400000
seconds: 72.887
coverage: 532
episodes: 1923
successful_episodes: 760
first_success_frame: 303328
