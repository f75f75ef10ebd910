finished: true
frames: 600000
seconds: 79.311
coverage: 3436
episodes: 34777
successful_episodes: 13065
first_success_frame: 100032
