finished: true
frames: 300000
seconds: 99.417
coverage: 404
episodes: 6000
successful_episodes: 5
first_success_frame: 117232
