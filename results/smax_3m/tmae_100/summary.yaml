finished: true
frames: 600000
seconds: 72.184
coverage: 1816
episodes: 34431
successful_episodes: 15914
first_success_frame: 58752
