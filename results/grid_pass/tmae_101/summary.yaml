finished: true
frames: 400000
seconds: 41.591
coverage: 417
episodes: 5682
successful_episodes: 5147
first_success_frame: 147072
