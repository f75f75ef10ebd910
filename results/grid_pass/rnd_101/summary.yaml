finished: true
frames: 400000
seconds: 48.959
coverage: 351
episodes: 6475
successful_episodes: 6032
first_success_frame: 91712
