finished: true
frames: 400000
seconds: 134.747
coverage: 334
episodes: 4078
successful_episodes: 3239
first_success_frame: 172736
