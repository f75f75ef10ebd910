finished: true
frames: 400000
seconds: 48.697
coverage: 383
episodes: 7104
successful_episodes: 6744
first_success_frame: 82720
