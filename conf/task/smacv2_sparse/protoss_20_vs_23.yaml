defaults:
  - /task/smacv2/protoss_20_vs_23@_here_
