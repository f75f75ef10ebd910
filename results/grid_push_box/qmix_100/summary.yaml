finished: true
frames: 300000
seconds: 72.769
coverage: 775
episodes: 994
successful_episodes: 2
first_success_frame: 270720
