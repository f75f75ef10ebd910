finished: true
frames: 600000
seconds: 102.451
coverage: 2979
episodes: 38379
successful_episodes: 23881
first_success_frame: 13504
