finished: true
frames: 400000
seconds: 50.373
coverage: 328
episodes: 3244
successful_episodes: 2429
first_success_frame: 206304
