finished: true
frames: 300000
seconds: 98.832
coverage: 1115
episodes: 7614
successful_episodes: 7144
first_success_frame: 96000
