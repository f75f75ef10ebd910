finished: true
frames: 300000
seconds: 31.61
coverage: 1042
episodes: 14929
successful_episodes: 14694
first_success_frame: 44192
