# @package _global_
# A meandering maze, drawn after the novelty paper's normal map.
defaults:
  - /task: maze
  - _self_

evaluations: 200000
env:
  map: normal
