defaults:
  - grid_rooms
  - _self_
