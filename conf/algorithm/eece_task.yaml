# EECE with the task-relevant term of Eq. 25.
defaults:
  - eece
  - _self_

name: eece_task
task_weight: 1.0
