finished: true
frames: 600000
seconds: 91.722
coverage: 2931
episodes: 35885
successful_episodes: 14056
first_success_frame: 168384
