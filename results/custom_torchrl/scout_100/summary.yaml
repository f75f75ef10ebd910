finished: true
frames: 400000
seconds: 98.797
coverage: 18609
episodes: 7427
successful_episodes: 7109
first_success_frame: 69024
