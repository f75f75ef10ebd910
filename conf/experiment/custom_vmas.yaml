defaults:
  - vmas
  - _self_
