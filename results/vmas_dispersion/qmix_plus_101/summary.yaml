finished: true
frames: 600000
seconds: 95.393
coverage: 21896
episodes: 6000
successful_episodes: 13
first_success_frame: 103800
