finished: true
frames: 400000
seconds: 60.997
coverage: 2274
episodes: 25527
successful_episodes: 13877
first_success_frame: 40832
