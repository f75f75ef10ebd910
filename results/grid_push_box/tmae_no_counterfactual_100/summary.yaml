finished: true
frames: 300000
seconds: 28.19
coverage: 1116
episodes: 14926
successful_episodes: 14691
first_success_frame: 44192
