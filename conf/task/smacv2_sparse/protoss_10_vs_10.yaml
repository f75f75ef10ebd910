defaults:
  - /task/smacv2/protoss_10_vs_10@_here_
