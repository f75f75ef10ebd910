# EECE without information gain.
defaults:
  - eece
  - _self_

name: eece_no_ee
alpha_start: 0.0
alpha_min: 0.0
