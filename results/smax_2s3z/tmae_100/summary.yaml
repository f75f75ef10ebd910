finished: true
frames: 600000
seconds: 139.188
coverage: 16467
episodes: 8058
successful_episodes: 2156
first_success_frame: 353216
