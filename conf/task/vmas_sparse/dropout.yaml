defaults:
  - /task/vmas/dropout@_here_
  - _self_

energy_coeff: 0.0
