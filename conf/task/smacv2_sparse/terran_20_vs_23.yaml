defaults:
  - /task/smacv2/terran_20_vs_23@_here_
