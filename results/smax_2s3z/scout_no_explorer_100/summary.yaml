finished: true
frames: 600000
seconds: 111.503
coverage: 10817
episodes: 6649
successful_episodes: 0
