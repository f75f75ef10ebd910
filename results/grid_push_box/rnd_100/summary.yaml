finished: true
frames: 300000
seconds: 37.607
coverage: 1269
episodes: 1514
successful_episodes: 580
first_success_frame: 94976
