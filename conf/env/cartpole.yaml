# @package _global_
# The swing-up, with the goal in the middle.
defaults:
  - /task: cartpole
  - _self_

generations: 100
episodes: 2
