finished: true
frames: 300000
seconds: 43.358
coverage: 1006
episodes: 19273
successful_episodes: 19193
first_success_frame: 11680
