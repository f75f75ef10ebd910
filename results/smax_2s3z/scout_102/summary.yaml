finished: true
frames: 600000
seconds: 219.601
coverage: 8840
episodes: 9316
successful_episodes: 5530
first_success_frame: 34752
