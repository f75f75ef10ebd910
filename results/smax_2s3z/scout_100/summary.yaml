finished: true
frames: 600000
seconds: 201.233
coverage: 8037
episodes: 9314
successful_episodes: 5981
first_success_frame: 57216
