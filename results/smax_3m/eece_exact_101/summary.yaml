finished: true
frames: 600000
seconds: 321.412
coverage: 2549
episodes: 36771
successful_episodes: 18357
first_success_frame: 61440
