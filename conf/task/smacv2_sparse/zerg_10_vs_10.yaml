defaults:
  - /task/smacv2/zerg_10_vs_10@_here_
