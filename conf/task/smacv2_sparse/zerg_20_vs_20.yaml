defaults:
  - /task/smacv2/zerg_20_vs_20@_here_
