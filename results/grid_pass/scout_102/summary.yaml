finished: true
frames: 400000
seconds: 75.996
coverage: 367
episodes: 8076
successful_episodes: 7921
first_success_frame: 8320
