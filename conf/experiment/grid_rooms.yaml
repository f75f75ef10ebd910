defaults:
  - grid
  - _self_

max_n_frames: 300_000
evaluation_episodes: 32 # Some twists are random.
