defaults:
  - custom_pettingzoo
  - _self_
