# What the presets share.
defaults:
  - offline
  - _self_

lr: 0.0005
clip_grad_val: 10
polyak_tau: 0.01
exploration_eps_init: 1.0
exploration_eps_end: 0.05
exploration_anneal_frames: 100_000
