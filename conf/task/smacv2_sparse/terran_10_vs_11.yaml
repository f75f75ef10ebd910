defaults:
  - /task/smacv2/terran_10_vs_11@_here_
