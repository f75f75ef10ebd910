finished: true
frames: 400000
seconds: 52.811
coverage: 382
episodes: 6569
successful_episodes: 6143
first_success_frame: 103424
