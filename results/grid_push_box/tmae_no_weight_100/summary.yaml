finished: true
frames: 300000
seconds: 26.191
coverage: 1265
episodes: 10843
successful_episodes: 10487
first_success_frame: 91904
