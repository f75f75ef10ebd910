finished: true
frames: 300000
seconds: 87.95
coverage: 1204
episodes: 4308
successful_episodes: 3589
first_success_frame: 151616
