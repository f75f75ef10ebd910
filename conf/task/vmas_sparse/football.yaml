defaults:
  - /task/vmas/football@_here_
  - _self_

dense_reward: false
