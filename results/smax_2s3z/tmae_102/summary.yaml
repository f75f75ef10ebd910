finished: true
frames: 600000
seconds: 128.641
coverage: 13910
episodes: 6667
successful_episodes: 0
