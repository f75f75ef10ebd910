# EECE with no explorer: reward + 0.5 x bonus, on the scale where SMAC's best return is 20.
defaults:
  - eece
  - _self_

name: eece_no_dp
dual_policy: false
shaping:
  scale: 0.025
  final_scale: 0.025
