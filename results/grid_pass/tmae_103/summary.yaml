finished: true
frames: 400000
seconds: 48.804
coverage: 413
episodes: 5407
successful_episodes: 4840
first_success_frame: 133248
