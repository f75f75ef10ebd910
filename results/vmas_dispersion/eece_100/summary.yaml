finished: true
frames: 600000
seconds: 281.252
coverage: 23190
episodes: 6000
successful_episodes: 15
first_success_frame: 83040
