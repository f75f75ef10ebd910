finished: true
frames: 300000
seconds: 101.667
coverage: 404
episodes: 6002
successful_episodes: 9
first_success_frame: 133760
