defaults:
  - /task/smacv2/zerg_10_vs_11@_here_
