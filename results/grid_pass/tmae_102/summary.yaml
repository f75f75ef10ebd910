finished: true
frames: 400000
seconds: 43.552
coverage: 402
episodes: 6903
successful_episodes: 6522
first_success_frame: 103456
