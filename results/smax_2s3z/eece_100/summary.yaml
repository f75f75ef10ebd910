finished: true
frames: 600000
seconds: 556.321
coverage: 8742
episodes: 8196
successful_episodes: 2747
first_success_frame: 227968
