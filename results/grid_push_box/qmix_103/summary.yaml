finished: true
frames: 300000
seconds: 76.721
coverage: 704
episodes: 992
successful_episodes: 0
