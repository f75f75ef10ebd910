finished: true
frames: 400000
seconds: 40.347
coverage: 368
episodes: 6333
successful_episodes: 5932
first_success_frame: 93312
