finished: true
frames: 400000
seconds: 70.406
coverage: 415
episodes: 6444
successful_episodes: 6017
first_success_frame: 99488
