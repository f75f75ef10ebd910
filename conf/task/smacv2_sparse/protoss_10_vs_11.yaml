defaults:
  - /task/smacv2/protoss_10_vs_11@_here_
