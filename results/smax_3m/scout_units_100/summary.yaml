finished: true
frames: 400000
seconds: 95.851
coverage: 2508
episodes: 25613
successful_episodes: 17211
first_success_frame: 3776
