finished: true
frames: 400000
seconds: 43.003
coverage: 453
episodes: 1753
successful_episodes: 551
first_success_frame: 322400
