defaults:
  - /task/smacv2/zerg_5_vs_5@_here_
