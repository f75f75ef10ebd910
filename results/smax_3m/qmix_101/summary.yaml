finished: true
frames: 600000
seconds: 72.287
coverage: 2415
episodes: 11384
successful_episodes: 8
first_success_frame: 337984
