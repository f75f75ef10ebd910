finished: true
frames: 300000
seconds: 44.337
coverage: 1073
episodes: 18965
successful_episodes: 18878
first_success_frame: 15136
