finished: true
frames: 400000
seconds: 56.636
coverage: 398
episodes: 7720
successful_episodes: 7506
first_success_frame: 45280
