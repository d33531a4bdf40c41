# @package _global_
# The Gymnasium task that env.id names.
defaults:
  - /task: gym
  - _self_

evaluations: 12800
episodes: 3
