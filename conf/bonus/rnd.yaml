# @package algorithm.bonus
# Random network distillation.
defaults:
  - custom@_here_
  - _self_

name: rnd
_target_: benchmarl_explore.bonuses.RandomDistillation
hidden: 128
outputs: 32
