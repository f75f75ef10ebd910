# @package _global_
# The suite of docs/results.md. Each task has its preset, apart from the lengths given here.
# Another algorithm= runs wherever the first one here does, which is on every task.
defaults:
  - override /algorithm: scout
  - override /task: grid/rooms
  - override /hydra/sweeper: suite

hydra:
  sweep:
    subdir: ${hydra.runtime.choices.task}/${hydra.runtime.choices.algorithm}
  sweeper:
    params:
      bonus: none
      # The replays of all these runs would fill a disk. A stopped run still saves.
      experiment.checkpoint_interval: 0
      experiment.checkpoint_at_end: false
    sweeps:
      - task: grid/push_box,grid/pass,grid/secret_room,smax/3m,smax/2s3z
        algorithm: &all scout,tmae,eece,rnd,qmix_plus,qmix,vdn
        seed: &seeds range(320,323)
      - task: grid/rooms,grid/relay
        task.twist: plain
        algorithm: *all
        seed: *seeds

      - task: grid/rooms
        task.twist: toll,decoy,pit,tv
        algorithm: &ours scout,tmae,eece,rnd,qmix_plus
        seed: *seeds
      - task: smax/5m_vs_6m
        experiment.max_n_frames: 1_000_000
        algorithm: *ours
        seed: *seeds
      - task: grid/rooms
        task.twist: lottery,drip,exit,shuffled,three,slip,delay,stages,fog,clutter
        algorithm: scout,tmae,qmix_plus
        seed: *seeds
      - task: grid/relay
        task.twist: toll,decoy,pit,tv,lottery,drip,exit,shuffled,three,slip,delay,stages,fog,clutter
        algorithm: scout
        seed: *seeds

      # Other families, and continuous actions.
      - task: lbf/8x8_2p_2f_coop,lle/level_6
        algorithm: &pair scout,qmix_plus
        seed: *seeds
      - task: lle/level_5
        experiment.max_n_frames: 500_000
        algorithm: *pair
        seed: *seeds
      - task: vmas/dispersion
        experiment.max_n_frames: 3_000_000
        algorithm: *pair
        seed: *seeds
      - task: &continuous grid/rooms_continuous,grid/relay_continuous
        task.twist: plain
        experiment.max_n_frames: 600_000
        algorithm: *pair
        seed: *seeds

      # The papers' baselines.
      - task: grid/push_box,grid/pass,grid/secret_room,smax/3m,smax/2s3z
        algorithm: qplex,emc,cds,fox,ices,smmae
        seed: *seeds

      # An on-policy learner, with and without a bonus.
      - task: *continuous
        task.twist: plain
        algorithm: mappo
        bonus: none,tmae,counts
        seed: range(330,333) # Earlier ones informed the bonuses' schedule and the preset.
