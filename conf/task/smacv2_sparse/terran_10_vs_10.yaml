defaults:
  - /task/smacv2/terran_10_vs_10@_here_
