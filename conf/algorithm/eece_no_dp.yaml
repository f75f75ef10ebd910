# EECE with no explorer. The paper learns reward + 0.5 x bonus; at gamma 0.99, with SMAC's best
# return of 20, that is a size of 0.5 x 100 / 20.
defaults:
  - eece
  - _self_

name: eece_no_dp
dual_policy: false
shaping:
  scale: 2.5
  final_scale: 2.5
