defaults:
  - /task/smacv2/terran_20_vs_20@_here_
