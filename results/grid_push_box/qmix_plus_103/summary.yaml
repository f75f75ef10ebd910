finished: true
frames: 300000
seconds: 41.971
coverage: 1092
episodes: 12215
successful_episodes: 11805
first_success_frame: 87104
