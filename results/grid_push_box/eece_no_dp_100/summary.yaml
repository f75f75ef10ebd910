finished: true
frames: 300000
seconds: 74.62
coverage: 794
episodes: 992
successful_episodes: 1
first_success_frame: 198592
