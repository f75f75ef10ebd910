finished: true
frames: 400000
seconds: 43.783
coverage: 426
episodes: 3595
successful_episodes: 2821
first_success_frame: 179232
