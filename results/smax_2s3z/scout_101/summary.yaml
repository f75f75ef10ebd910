finished: true
frames: 600000
seconds: 191.334
coverage: 6997
episodes: 9292
successful_episodes: 5954
first_success_frame: 34368
