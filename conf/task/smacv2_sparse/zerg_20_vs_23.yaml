defaults:
  - /task/smacv2/zerg_20_vs_23@_here_
