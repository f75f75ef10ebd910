finished: true
frames: 600000
seconds: 139.937
coverage: 9749
episodes: 7080
successful_episodes: 30
first_success_frame: 394496
