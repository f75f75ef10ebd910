finished: true
frames: 3000000
seconds: 865.44
coverage: 11409
episodes: 113829
successful_episodes: 39182
first_success_frame: 115456
