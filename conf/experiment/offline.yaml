# BenchMARL's defaults, with no network, no display and checkpoints on.
defaults:
  - base_experiment
  - _self_

loggers: [csv]
render: false
checkpoint_interval: 120_000
checkpoint_at_end: true
keep_checkpoints_num: 2
