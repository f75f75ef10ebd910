# @package algorithm.bonus
# Exploration via elliptical episodic bonuses.
defaults:
  - custom@_here_
  - _self_

name: e3b
_target_: benchmarl_explore.bonuses.EllipticalBonus
hidden: 128
features: 32
ridge: 0.1
