# @package _global_
# EECE's Figs. 5 and 6, on the two tasks of its appendix.
defaults:
  - override /algorithm: eece
  - override /task: smac_sparse/2s_vs_1sc

hydra:
  sweeper:
    params:
      task: smac_sparse/2s_vs_1sc,grf/academy_3_vs_1_with_keeper
      algorithm: eece,eece_no_ee,eece_no_ce,eece_no_dw,eece_no_dp,eece_no_s
      seed: range(5)
