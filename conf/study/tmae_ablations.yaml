# @package _global_
# TMAE's Fig. 3.
defaults:
  - override /algorithm: tmae
  - override /task: smac_sparse/mmm2

hydra:
  sweeper:
    params:
      task: smac_sparse/mmm2,grf/academy_3_vs_1_with_keeper
      algorithm: tmae,tmae_no_weight,tmae_no_counterfactual,rnd,qmix_plus
      seed: range(5)
