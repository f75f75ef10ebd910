finished: true
frames: 400000
seconds: 137.756
coverage: 307
episodes: 6320
successful_episodes: 5847
first_success_frame: 109344
