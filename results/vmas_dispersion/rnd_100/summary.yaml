finished: true
frames: 600000
seconds: 99.712
coverage: 24283
episodes: 6000
successful_episodes: 15
first_success_frame: 186960
