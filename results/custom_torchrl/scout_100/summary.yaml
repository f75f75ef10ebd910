finished: true
frames: 400000
seconds: 69.374
coverage: 18622
episodes: 7400
successful_episodes: 7100
first_success_frame: 69024
