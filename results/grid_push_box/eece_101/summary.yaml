finished: true
frames: 300000
seconds: 89.849
coverage: 1235
episodes: 2633
successful_episodes: 1764
first_success_frame: 222848
