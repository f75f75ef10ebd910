finished: true
frames: 300000
seconds: 32.137
coverage: 1050
episodes: 11629
successful_episodes: 11409
first_success_frame: 46816
