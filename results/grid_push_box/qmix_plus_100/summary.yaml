finished: true
frames: 300000
seconds: 29.505
coverage: 1087
episodes: 10978
successful_episodes: 10566
first_success_frame: 86816
