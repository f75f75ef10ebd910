finished: true
frames: 300000
seconds: 46.491
coverage: 1092
episodes: 18119
successful_episodes: 17989
first_success_frame: 22784
