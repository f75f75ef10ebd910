# The learner with no bonus and a VDN mixer.
defaults:
  - qmix_plus
  - vdn_plus_config
  - _self_

name: vdn_plus
mixer: vdn
