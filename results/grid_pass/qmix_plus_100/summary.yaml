finished: true
frames: 400000
seconds: 59.257
coverage: 359
episodes: 3752
successful_episodes: 2938
first_success_frame: 169824
