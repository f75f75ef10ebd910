finished: true
frames: 600000
seconds: 92.271
coverage: 20464
episodes: 6000
successful_episodes: 18
first_success_frame: 68280
