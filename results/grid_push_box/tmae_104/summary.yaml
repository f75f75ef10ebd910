finished: true
frames: 300000
seconds: 38.963
coverage: 1346
episodes: 11771
successful_episodes: 11564
first_success_frame: 17120
