finished: true
frames: 600000
seconds: 172.752
coverage: 13594
episodes: 7813
successful_episodes: 0
