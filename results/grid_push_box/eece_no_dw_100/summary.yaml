finished: true
frames: 300000
seconds: 60.384
coverage: 1125
episodes: 5676
successful_episodes: 4945
first_success_frame: 188832
