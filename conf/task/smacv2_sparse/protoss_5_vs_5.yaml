defaults:
  - /task/smacv2/protoss_5_vs_5@_here_
