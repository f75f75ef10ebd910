# EECE with both bonuses fixed at one half.
defaults:
  - eece
  - _self_

name: eece_no_dw
alpha_start: 0.5
alpha_min: 0.5
