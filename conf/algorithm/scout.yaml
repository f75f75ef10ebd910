# Scout. One set of values serves every task.
defaults:
  - qmix_plus
  - scout_config
  - _self_

name: scout
dual_policy: true

bonuses:
  novelty:
    _target_: benchmarl_explore.bonuses.FeatureNovelty
    paired: 12 # The features among which pairs are counted.
    bins: 32
    ignore_idle: true # Leave out features that no action changes.

weighting:
  _target_: benchmarl_explore.bonuses.CausalWeighting
  interval: 20_000
  floor: 0.1
  gains_only: true # Measure effects on positive rewards alone.

explorer:
  rule: episode
  beta: 0.8 # Its share of the episodes while success is rare,
  beta_min: 0.05 # and once every episode is as good as the best.
  schedule: shortfall
  temperature: 0.001
  mixer: null
  gamma: 0.95
  n_steps: 3
  use_state: false
  shaped: true

shaping:
  final_scale: 0.06

sampler: frontier
gain_weight: 1.0
final_n_steps: 2
target_speed: 5.0
