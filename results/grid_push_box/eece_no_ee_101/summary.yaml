finished: true
frames: 300000
seconds: 55.921
coverage: 1171
episodes: 2912
successful_episodes: 2077
first_success_frame: 217952
