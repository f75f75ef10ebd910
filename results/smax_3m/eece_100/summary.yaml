finished: true
frames: 600000
seconds: 332.73
coverage: 2400
episodes: 35964
successful_episodes: 19763
first_success_frame: 81664
