finished: true
frames: 400000
seconds: 59.147
coverage: 367
episodes: 8225
successful_episodes: 8061
first_success_frame: 8320
