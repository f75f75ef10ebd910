# TMAE with equal weights.
defaults:
  - tmae
  - _self_

name: tmae_no_weight
weighting: null
