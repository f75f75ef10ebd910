finished: true
frames: 300000
seconds: 41.717
coverage: 1242
episodes: 1024
successful_episodes: 51
first_success_frame: 76352
