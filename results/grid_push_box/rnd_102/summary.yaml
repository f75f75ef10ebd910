finished: true
frames: 300000
seconds: 34.895
coverage: 1407
episodes: 7948
successful_episodes: 7335
first_success_frame: 107680
