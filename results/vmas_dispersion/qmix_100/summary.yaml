finished: true
frames: 600000
seconds: 120.351
coverage: 14239
episodes: 6000
successful_episodes: 6
first_success_frame: 310320
