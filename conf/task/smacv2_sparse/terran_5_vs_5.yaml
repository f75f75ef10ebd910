defaults:
  - /task/smacv2/terran_5_vs_5@_here_
