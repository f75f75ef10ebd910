finished: true
frames: 300000
seconds: 75.893
coverage: 1446
episodes: 1001
successful_episodes: 12
first_success_frame: 62304
