finished: true
frames: 600000
seconds: 119.309
coverage: 2417
episodes: 34901
successful_episodes: 17166
first_success_frame: 59200
