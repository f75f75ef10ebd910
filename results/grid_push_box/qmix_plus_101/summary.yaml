finished: true
frames: 300000
seconds: 31.229
coverage: 1157
episodes: 9074
successful_episodes: 8555
first_success_frame: 129248
