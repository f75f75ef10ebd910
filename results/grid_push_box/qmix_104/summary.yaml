finished: true
frames: 300000
seconds: 72.779
coverage: 799
episodes: 992
successful_episodes: 7
first_success_frame: 245120
