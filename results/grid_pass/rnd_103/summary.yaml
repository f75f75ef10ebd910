finished: true
frames: 400000
seconds: 48.806
coverage: 390
episodes: 3780
successful_episodes: 2973
first_success_frame: 220352
