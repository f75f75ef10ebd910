finished: true
frames: 600000
seconds: 326.639
coverage: 2527
episodes: 37418
successful_episodes: 18480
first_success_frame: 62848
