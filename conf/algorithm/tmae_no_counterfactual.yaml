# TMAE whose causal effects use the recorded actions.
defaults:
  - tmae
  - _self_

name: tmae_no_counterfactual
weighting:
  counterfactual: false
