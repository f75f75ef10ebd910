finished: true
frames: 300000
seconds: 31.731
coverage: 1158
episodes: 12962
successful_episodes: 12701
first_success_frame: 55744
