defaults:
  - smacv2
  - _self_

# EECE, Table 5.
alpha_min: 0.4
kappa: 1.0
