finished: true
frames: 600000
seconds: 76.61
coverage: 2677
episodes: 37021
successful_episodes: 19336
first_success_frame: 69760
