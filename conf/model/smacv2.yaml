# The papers' agent is a GRU of 64 with one more layer of 64. BenchMARL's has that layer after it.
defaults:
  - /model/layers/gru@_here_
  - _self_

hidden_size: 64
mlp_num_cells: [64]
mlp_activation_class: torch.nn.ReLU
