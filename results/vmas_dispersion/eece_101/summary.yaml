finished: true
frames: 600000
seconds: 279.13
coverage: 21351
episodes: 6000
successful_episodes: 8
first_success_frame: 374640
