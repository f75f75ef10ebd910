# TMAE.
defaults:
  - qmix_plus
  - tmae_config
  - _self_

name: tmae

bonuses:
  counts:
    _target_: benchmarl_explore.bonuses.SubspaceCount
    subspaces: auto # auto, features, pairs, or a mapping from names to lists of features
    bins: 32

weighting:
  _target_: benchmarl_explore.bonuses.CausalWeighting
  interval: 20_000 # K, in frames.
  counterfactual: true
  typical_values: true # false intervenes with one value from each cell, however rare.
  floor: 0.1 # The share of the weight that is spread evenly.
  states: 256
  values: 16
  memory: 8192
  hidden: 64
  model_steps: 100
  lr: 0.003

shaping:
  scale: 0.1
