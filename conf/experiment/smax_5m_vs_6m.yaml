defaults:
  - smax
  - _self_

gamma: 0.95 # At 0.99, a team that expects to lose learns to run away.
max_n_frames: 3_000_000
