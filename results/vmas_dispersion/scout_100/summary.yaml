finished: true
frames: 600000
seconds: 104.48
coverage: 23844
episodes: 6002
successful_episodes: 28
first_success_frame: 77280
