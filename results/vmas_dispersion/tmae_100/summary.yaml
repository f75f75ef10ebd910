finished: true
frames: 600000
seconds: 56.795
coverage: 22611
episodes: 6000
successful_episodes: 14
first_success_frame: 106800
