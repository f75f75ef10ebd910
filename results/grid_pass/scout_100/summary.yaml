finished: true
frames: 400000
seconds: 63.53
coverage: 353
episodes: 8446
successful_episodes: 8354
first_success_frame: 7264
