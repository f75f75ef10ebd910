# @package algorithm.bonus
# Scout's counts. Their arguments are in algorithm/scout.yaml, and are added as in +bonus.bins=16.
defaults:
  - custom@_here_
  - _self_

name: counts
_target_: benchmarl_explore.bonuses.FeatureNovelty

weighting:
  _target_: benchmarl_explore.bonuses.CausalWeighting
  interval: 20_000
  floor: 0.1
  gains_only: true
