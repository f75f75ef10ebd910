finished: true
frames: 600000
seconds: 90.099
coverage: 3708
episodes: 23495
successful_episodes: 9878
first_success_frame: 112768
