finished: true
frames: 400000
seconds: 73.242
coverage: 379
episodes: 1664
successful_episodes: 430
first_success_frame: 306336
