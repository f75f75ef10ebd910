finished: true
frames: 600000
seconds: 125.227
coverage: 15216
episodes: 7258
successful_episodes: 220
first_success_frame: 324288
