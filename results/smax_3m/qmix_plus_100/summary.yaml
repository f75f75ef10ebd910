finished: true
frames: 600000
seconds: 54.737
coverage: 2232
episodes: 37393
successful_episodes: 18819
first_success_frame: 60864
