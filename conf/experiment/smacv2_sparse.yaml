defaults:
  - smacv2
  - _self_
