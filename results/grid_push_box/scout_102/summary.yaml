finished: true
frames: 300000
seconds: 51.402
coverage: 1015
episodes: 19052
successful_episodes: 18975
first_success_frame: 11680
