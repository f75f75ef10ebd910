defaults:
  - custom
  - _self_

max_n_frames: 4_000_000
evaluation_interval: 200_000
