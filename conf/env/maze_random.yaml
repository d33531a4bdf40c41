# @package _global_
# A generated maze: env.layout picks the map.
defaults:
  - /task: maze_random
  - _self_

evaluations: 200000
