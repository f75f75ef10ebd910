finished: true
frames: 300000
seconds: 88.44
coverage: 401
episodes: 6050
successful_episodes: 116
first_success_frame: 128256
