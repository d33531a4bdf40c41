# @package _global_
# The puck, from four starts an individual.
defaults:
  - /task: puck
  - _self_

evaluations: 5000
episodes: 4
