finished: true
frames: 300000
seconds: 81.139
coverage: 1188
episodes: 998
successful_episodes: 11
first_success_frame: 166912
