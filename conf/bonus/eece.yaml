# @package algorithm.bonus
# EECE's information gain and cooperation. algorithm/eece.yaml explains the settings.
defaults:
  - custom@_here_
  - _self_

name: eece
_target_: benchmarl_explore.bonuses.EeceMixture
ensemble:
  size: 5
  hidden: [128, 128]
  action_embedding: 4
  lr: 0.001
  noise: 0.001
alpha_start: 1.0
alpha_min: 0.4
kappa: 4.0
task_weight: 0.0
cache_cooperation: true
