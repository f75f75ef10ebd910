finished: true
frames: 300000
seconds: 50.364
coverage: 1013
episodes: 18084
successful_episodes: 17989
first_success_frame: 12352
