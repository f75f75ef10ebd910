# @package _global_
# Stock learners with a bonus, beyond the runs of mappo that +study=benchmark has.
defaults:
  - benchmark
  - override /algorithm: mappo
  - _self_

hydra:
  sweeper:
    sweeps:
      # What a bonus costs where none is needed.
      - task: &dense vmas/navigation,vmas/balance
        experiment.max_n_frames: 300_000
        algorithm: mappo
        seed: range(320,323)
      - task: *dense
        experiment.max_n_frames: 300_000
        algorithm: mappo
        bonus: tmae,counts,rnd,eece,icm,noveld,e3b
        seed: range(323,326) # The first three informed the bonuses' size.

      - task: grid/rooms_continuous,grid/relay_continuous
        task.twist: plain
        algorithm: masac
        seed: range(323,326)
      - task: grid/relay_continuous
        task.twist: plain
        algorithm: masac
        bonus: tmae
        seed: range(323,326)
