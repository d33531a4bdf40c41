# @package _global_
# A deceptive maze, drawn after the novelty paper's hard map.
defaults:
  - /task: maze
  - _self_

evaluations: 200000
