finished: true
frames: 300000
seconds: 36.012
coverage: 1723
episodes: 5195
successful_episodes: 4634
first_success_frame: 101568
