finished: true
frames: 300000
seconds: 115.469
coverage: 508
episodes: 6032
successful_episodes: 103
first_success_frame: 63680
