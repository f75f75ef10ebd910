finished: true
frames: 300000
seconds: 118.679
coverage: 430
episodes: 6000
successful_episodes: 5
first_success_frame: 185664
