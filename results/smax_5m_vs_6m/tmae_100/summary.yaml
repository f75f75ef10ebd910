finished: true
frames: 1000000
seconds: 279.674
coverage: 11455
episodes: 32191
successful_episodes: 8120
first_success_frame: 172736
