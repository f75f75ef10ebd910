finished: true
frames: 400000
seconds: 47.271
coverage: 367
episodes: 6177
successful_episodes: 5690
first_success_frame: 120864
