finished: true
frames: 3000000
seconds: 1346.084
coverage: 14564
episodes: 169162
successful_episodes: 16248
first_success_frame: 24320
