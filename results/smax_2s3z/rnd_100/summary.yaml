finished: true
frames: 600000
seconds: 157.292
coverage: 13189
episodes: 6764
successful_episodes: 1
first_success_frame: 248128
