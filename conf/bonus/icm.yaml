# @package algorithm.bonus
# The intrinsic curiosity module.
defaults:
  - custom@_here_
  - _self_

name: icm
_target_: benchmarl_explore.bonuses.Curiosity
hidden: 128
features: 32
beta: 0.2 # The forward model's share of the loss.
