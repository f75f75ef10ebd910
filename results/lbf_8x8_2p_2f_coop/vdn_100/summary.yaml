finished: true
frames: 300000
seconds: 117.968
coverage: 404
episodes: 6000
successful_episodes: 0
