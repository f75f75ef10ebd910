defaults:
  - smacv2
  - _self_

# EECE, Table 5.
alpha_min: 0.2
kappa: 4.0
