finished: true
frames: 300000
seconds: 28.832
coverage: 1083
episodes: 11582
successful_episodes: 11372
first_success_frame: 46816
