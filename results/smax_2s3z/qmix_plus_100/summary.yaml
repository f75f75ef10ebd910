finished: true
frames: 600000
seconds: 129.24
coverage: 14891
episodes: 8228
successful_episodes: 1835
first_success_frame: 228736
