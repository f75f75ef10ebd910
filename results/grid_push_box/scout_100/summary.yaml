finished: true
frames: 300000
seconds: 41.71
coverage: 1078
episodes: 13440
successful_episodes: 13328
first_success_frame: 13216
