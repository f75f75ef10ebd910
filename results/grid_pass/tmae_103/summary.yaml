finished: true
frames: 400000
seconds: 41.62
coverage: 379
episodes: 5446
successful_episodes: 4859
first_success_frame: 121120
