finished: true
frames: 400000
seconds: 50.37
coverage: 363
episodes: 5233
successful_episodes: 4597
first_success_frame: 101568
