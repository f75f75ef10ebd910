# @package algorithm.bonus
# A bonus of your own. Every other bonus starts from this file.
_target_: ??? # A Bonus class. Keys that are not listed here are its arguments.
name: null # Results are named ALGORITHM+NAME. null takes the class's name.
weight: 1.0 # Multiplies the bonus.
weighting: null # How its columns are summed, as algorithm.weighting. null weighs them equally.

# The rest is for stock algorithms. Ours have these under algorithm, and qmix_plus.yaml explains them.
shaping:
  scale: 1.0
  final_scale: 0.015
  schedule: discoveries_late
  half_life: 25
model_update_ratio: 0.25
model_batch_size: 128
rescore_ratio: 1.0
