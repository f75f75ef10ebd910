# @package _global_
# A part of the benchmark that needs no extra, for a first look.
defaults:
  - benchmark
  - _self_

hydra:
  sweeper:
    sweeps:
      - task: grid/push_box
        algorithm: scout,tmae,qmix_plus
        seed: range(320,323)
      - task: grid/rooms
        task.twist: decoy
        algorithm: scout,tmae,qmix_plus
        seed: range(320,323)
