finished: true
frames: 600000
seconds: 75.959
coverage: 3168
episodes: 34275
successful_episodes: 12488
first_success_frame: 112960
