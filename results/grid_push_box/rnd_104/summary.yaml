finished: true
frames: 300000
seconds: 37.626
coverage: 1186
episodes: 9916
successful_episodes: 9451
first_success_frame: 75296
