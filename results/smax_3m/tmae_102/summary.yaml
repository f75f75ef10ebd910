finished: true
frames: 600000
seconds: 60.293
coverage: 2651
episodes: 36269
successful_episodes: 17988
first_success_frame: 88768
