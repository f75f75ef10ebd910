finished: true
frames: 32000
seconds: 251.413
coverage: 262
episodes: 483
successful_episodes: 11
first_success_frame: 5164
