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
    ignore_idle: true # Leave out features that no action changes, or that change at random.

weighting:
  _target_: benchmarl_explore.bonuses.CausalWeighting
  interval: 20_000
  floor: 0.1
  gains_only: true # Measure effects on positive rewards alone.

explorer:
  rule: episode
  beta: 0.8 # Its share of the episodes while the exploiter fails,
  beta_min: 0.5 # and once it succeeds. What it has found may be a decoy.
  schedule: shortfall
  temperature: 0.001
  mixer: null
  sampler: frontier
  gamma: 0.95
  n_steps: 3
  use_state: false
  bonus_scale: 0.15
  final_weight: 0.02

frontier:
  half_life: null

gain_weight: 0.85
patience: 100
final_lr: 0.1
target_speed: 5.0
