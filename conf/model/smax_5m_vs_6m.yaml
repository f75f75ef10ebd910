# A perceptron hardly ever wins here, even with a dense reward.
defaults:
  - /model/layers/units@_here_
