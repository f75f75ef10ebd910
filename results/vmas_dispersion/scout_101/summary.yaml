finished: true
frames: 600000
seconds: 94.352
coverage: 25295
episodes: 6002
successful_episodes: 27
first_success_frame: 26280
