defaults:
  - smacv2
  - _self_

max_n_frames: 3_000_000
