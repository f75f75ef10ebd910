finished: true
frames: 600000
seconds: 62.33
coverage: 1981
episodes: 35362
successful_episodes: 17687
first_success_frame: 60288
