finished: true
frames: 600000
seconds: 290.241
coverage: 2530
episodes: 36818
successful_episodes: 19176
first_success_frame: 46144
