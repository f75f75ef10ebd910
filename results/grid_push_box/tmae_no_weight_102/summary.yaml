finished: true
frames: 300000
seconds: 26.658
coverage: 1158
episodes: 10152
successful_episodes: 9980
first_success_frame: 22720
