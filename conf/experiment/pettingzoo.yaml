defaults:
  - custom
  - _self_

gamma: 0.95
