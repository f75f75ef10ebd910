finished: true
frames: 600000
seconds: 118.817
coverage: 12808
episodes: 8038
successful_episodes: 1182
first_success_frame: 333760
