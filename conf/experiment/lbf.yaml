defaults:
  - custom
  - _self_

gamma: 0.95
max_n_frames: 1_000_000
