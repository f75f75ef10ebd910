finished: true
frames: 400000
seconds: 43.332
coverage: 420
episodes: 4060
successful_episodes: 3319
first_success_frame: 186336
