finished: true
frames: 600000
seconds: 128.999
coverage: 3382
episodes: 33976
successful_episodes: 10558
first_success_frame: 127168
