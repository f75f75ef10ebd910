defaults:
  - grid
  - _self_

gamma: 0.95
exploration_eps_end: 0.05
exploration_anneal_frames: 100_000
max_n_frames: 1_000_000
