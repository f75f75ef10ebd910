finished: true
frames: 600000
seconds: 88.939
coverage: 2839
episodes: 11184
successful_episodes: 112
first_success_frame: 108544
