# EECE with no explorer. The paper learns reward + 0.5 x bonus. At gamma 0.99 that is a size of
# 0.5 x 100 / the best return, which is 20 on SMAC and 100 on football.
defaults:
  - eece
  - _self_

name: eece_no_dp
dual_policy: false
shaping:
  scale: ${oc.select:paper.bonus_scale,2.5}
  final_scale: ${oc.select:paper.bonus_scale,2.5}
