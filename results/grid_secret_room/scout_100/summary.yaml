finished: true
frames: 400000
seconds: 61.264
coverage: 479
episodes: 5410
successful_episodes: 4879
first_success_frame: 84480
