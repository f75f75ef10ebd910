finished: true
frames: 3000000
seconds: 1352.187
coverage: 19652
episodes: 107597
successful_episodes: 54436
first_success_frame: 183232
