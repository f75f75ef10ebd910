finished: true
frames: 400000
seconds: 34.567
coverage: 326
episodes: 3754
successful_episodes: 2851
first_success_frame: 191456
