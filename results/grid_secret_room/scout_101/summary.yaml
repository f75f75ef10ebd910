finished: true
frames: 400000
seconds: 73.929
coverage: 534
episodes: 1868
successful_episodes: 706
first_success_frame: 303328
