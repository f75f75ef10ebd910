finished: true
frames: 400000
seconds: 49.884
coverage: 369
episodes: 4298
successful_episodes: 3516
first_success_frame: 169536
