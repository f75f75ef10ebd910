finished: true
frames: 600000
seconds: 137.851
coverage: 15226
episodes: 7328
successful_episodes: 0
