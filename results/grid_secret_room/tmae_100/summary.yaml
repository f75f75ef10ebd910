finished: true
frames: 400000
seconds: 45.971
coverage: 402
episodes: 1916
successful_episodes: 756
first_success_frame: 309952
