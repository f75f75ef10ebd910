finished: true
frames: 3000000
seconds: 1405.0
coverage: 14146
episodes: 176452
successful_episodes: 11427
first_success_frame: 40256
