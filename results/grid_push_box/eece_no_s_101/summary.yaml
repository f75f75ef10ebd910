finished: true
frames: 300000
seconds: 87.473
coverage: 1155
episodes: 12039
successful_episodes: 11644
first_success_frame: 87712
