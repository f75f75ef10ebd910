finished: true
frames: 300000
seconds: 116.201
coverage: 429
episodes: 6028
successful_episodes: 74
first_success_frame: 100496
