finished: true
frames: 400000
seconds: 64.855
coverage: 514
episodes: 1314
successful_episodes: 2
first_success_frame: 370656
