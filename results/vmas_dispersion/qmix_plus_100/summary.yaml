finished: true
frames: 600000
seconds: 84.216
coverage: 22005
episodes: 6000
successful_episodes: 17
first_success_frame: 165120
