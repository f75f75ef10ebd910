finished: true
frames: 300000
seconds: 54.85
coverage: 1176
episodes: 18588
successful_episodes: 18495
first_success_frame: 15136
