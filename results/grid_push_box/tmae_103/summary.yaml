finished: true
frames: 300000
seconds: 32.916
coverage: 1123
episodes: 12150
successful_episodes: 11943
first_success_frame: 28320
