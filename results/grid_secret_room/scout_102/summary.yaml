finished: true
frames: 400000
seconds: 68.995
coverage: 503
episodes: 5239
successful_episodes: 4680
first_success_frame: 65760
