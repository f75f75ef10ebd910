finished: true
frames: 600000
seconds: 97.886
coverage: 22287
episodes: 6000
successful_episodes: 25
first_success_frame: 42480
