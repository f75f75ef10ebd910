defaults:
  - offline
  - _self_

num_cells: [64, 64]
