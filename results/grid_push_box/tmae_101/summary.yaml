finished: true
frames: 300000
seconds: 45.33
coverage: 1301
episodes: 11033
successful_episodes: 10813
first_success_frame: 17120
