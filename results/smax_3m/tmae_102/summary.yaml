finished: true
frames: 600000
seconds: 73.633
coverage: 1835
episodes: 34738
successful_episodes: 16719
first_success_frame: 50688
