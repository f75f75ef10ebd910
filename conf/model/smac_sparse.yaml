defaults:
  - smacv2
