defaults:
  - /task/smacv2/protoss_20_vs_20@_here_
