finished: true
frames: 400000
seconds: 52.54
coverage: 2362
episodes: 25505
successful_episodes: 13735
first_success_frame: 42240
