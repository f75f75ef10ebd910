# EECE whose explorer does not see the global state.
defaults:
  - eece
  - _self_

name: eece_no_s
explorer:
  use_state: false
