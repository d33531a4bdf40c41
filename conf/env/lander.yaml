# @package _global_
# Gymnasium's lunar lander, with the pad in the middle.
defaults:
  - /task: lander
  - _self_

generations: 100
episodes: 2
