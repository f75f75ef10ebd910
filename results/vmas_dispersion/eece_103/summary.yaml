finished: true
frames: 600000
seconds: 282.819
coverage: 22944
episodes: 6000
successful_episodes: 30
first_success_frame: 58560
