defaults:
  - grid
  - _self_

max_n_frames: 300_000
