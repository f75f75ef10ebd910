finished: true
frames: 600000
seconds: 97.15
coverage: 2438
episodes: 35731
successful_episodes: 19094
first_success_frame: 71872
