# @package _global_
# Scout without one rule, on a task where that rule should matter. +study=benchmark has scout itself.
defaults:
  - override /algorithm: scout
  - override /task: grid/rooms
  - override /hydra/sweeper: suite

hydra:
  sweep:
    subdir: ${hydra.runtime.choices.task}/${algorithm.name}
  sweeper:
    params:
      algorithm: scout
      seed: range(200,203)
      experiment.checkpoint_interval: 0
      experiment.checkpoint_at_end: false
    sweeps:
      - algorithm.name: scout_no_pairs
        algorithm.bonuses.novelty.paired: 0
        task: grid/secret_room
      - algorithm.name: scout_no_wander
        algorithm.wander.chance: 0
        task: grid/secret_room
      - algorithm.name: scout_no_frontier
        algorithm.frontier.share: 0
        task: grid/secret_room
      - algorithm.name: scout_no_fast_targets
        algorithm.target_speed: 1
        task: grid/secret_room
      - algorithm.name: scout_no_floor
        algorithm.explorer.beta_min: 0.05
        task: grid/rooms
        task.twist: decoy
      - algorithm.name: scout_no_noise_tests
        algorithm.bonuses.novelty.ignore_idle: false
        task: grid/rooms,grid/relay
        task.twist: tv
      - algorithm.name: scout_no_noise_tests
        algorithm.bonuses.novelty.ignore_idle: false
        task: grid/rooms
        task.twist: clutter
      - algorithm.name: scout_no_patience
        algorithm.patience: "null"
        task: grid/rooms
        task.twist: lottery
      - algorithm.name: scout_no_whole_episodes
        algorithm.explorer.rule: step
        task: grid/rooms
        task.twist: plain
      - algorithm.name: scout_no_falling_lr
        algorithm.final_lr: 1
        task: grid/rooms
        task.twist: plain
      - algorithm.name: scout_no_whole_episodes
        algorithm.explorer.rule: step
        task: grid/secret_room
      - algorithm.name: scout_no_falling_lr
        algorithm.final_lr: 1
        task: grid/secret_room,smax/3m
      - algorithm.name: scout_no_gains
        algorithm.gain_weight: 0
        task: smax/2s3z
        experiment.max_n_frames: 320_000
      - algorithm.name: scout_no_step_weight
        algorithm.explorer.final_weight: 1
        task: smax/2s3z
        experiment.max_n_frames: 320_000
      - algorithm.name: scout_no_causal_weights
        algorithm.weighting: "null"
        task: smax/2s3z
        experiment.max_n_frames: 320_000
