# @package algorithm.bonus
# NovelD.
defaults:
  - custom@_here_
  - _self_

name: noveld
_target_: benchmarl_explore.bonuses.NoveltyDifference
hidden: 128
outputs: 32
alpha: 0.5 # The weight of the novelty of the state that is left.
