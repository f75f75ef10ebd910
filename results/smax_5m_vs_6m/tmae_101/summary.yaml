finished: true
frames: 1000000
seconds: 333.612
coverage: 12519
episodes: 37424
successful_episodes: 1002
first_success_frame: 111232
