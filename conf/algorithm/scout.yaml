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
  typical_values: true

explorer:
  beta: 0.8 # Its share of the episodes while success is rare,
  beta_min: 0.05 # and once every episode is as good as the best.
  temperature: 0.001
  gamma: 0.95
  n_steps: 3
  use_state: false

# An agent of the explorer sometimes repeats one random action.
wander:
  chance: 0.02 # Of starting, at each step.
  longest: 20 # Steps.

# A part of each batch leads to the most novel states in the replay.
frontier:
  share: 0.5
  half_life: 50 # Paying episodes that halve the share.
  candidates: 8192 # The stored steps that are ranked after each collected batch.
  lead: 10 # A window starts up to so many steps before the novel one.

shaping: # The size of the explorer's bonus.
  final_scale: 0.06

gain_weight: 1.0 # Of the task's positive rewards, for the explorer.
final_n_steps: 2 # Returns shorten to this with the frontier's half-life, as far as gamma allows.
target_speed: 5.0 # Target networks follow so many times faster than the experiment says.
