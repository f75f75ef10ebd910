defaults:
  - /model/layers/mlp@_here_
  - _self_

num_cells: [128, 128]
activation_class: torch.nn.ReLU
