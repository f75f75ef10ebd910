finished: true
frames: 32000
seconds: 224.462
coverage: 180
episodes: 499
successful_episodes: 8
first_success_frame: 2052
