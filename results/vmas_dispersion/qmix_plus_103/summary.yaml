finished: true
frames: 600000
seconds: 88.005
coverage: 22252
episodes: 6000
successful_episodes: 16
first_success_frame: 173040
