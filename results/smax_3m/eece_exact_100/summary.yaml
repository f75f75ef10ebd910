finished: true
frames: 600000
seconds: 343.444
coverage: 2529
episodes: 36223
successful_episodes: 19179
first_success_frame: 53248
