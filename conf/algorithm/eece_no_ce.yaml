# EECE without cooperation.
defaults:
  - eece
  - _self_

name: eece_no_ce
alpha_min: 1.0
