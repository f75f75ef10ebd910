finished: true
frames: 300000
seconds: 127.608
coverage: 391
episodes: 6000
successful_episodes: 0
