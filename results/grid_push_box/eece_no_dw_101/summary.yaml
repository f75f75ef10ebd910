finished: true
frames: 300000
seconds: 60.34
coverage: 1169
episodes: 5635
successful_episodes: 4921
first_success_frame: 162016
