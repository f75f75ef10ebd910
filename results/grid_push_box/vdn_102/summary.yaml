finished: true
frames: 300000
seconds: 46.409
coverage: 1092
episodes: 1081
successful_episodes: 145
first_success_frame: 87040
