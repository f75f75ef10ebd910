finished: true
frames: 400000
seconds: 55.003
coverage: 412
episodes: 7183
successful_episodes: 6844
first_success_frame: 84608
