# A CNN for images, deep sets for a Sequence space, and otherwise this perceptron. The first two
# end in its layers.
defaults:
  - offline
  - _self_

name: auto
