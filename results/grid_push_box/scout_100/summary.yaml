finished: true
frames: 300000
seconds: 51.135
coverage: 1419
episodes: 15068
successful_episodes: 14925
first_success_frame: 13216
