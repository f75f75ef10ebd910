finished: true
frames: 400000
seconds: 63.222
coverage: 478
episodes: 5397
successful_episodes: 4848
first_success_frame: 84480
