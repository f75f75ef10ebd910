finished: true
frames: 400000
seconds: 63.1
coverage: 416
episodes: 7148
successful_episodes: 6806
first_success_frame: 84608
