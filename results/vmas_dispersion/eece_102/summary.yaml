finished: true
frames: 600000
seconds: 302.588
coverage: 22926
episodes: 6000
successful_episodes: 14
first_success_frame: 47640
