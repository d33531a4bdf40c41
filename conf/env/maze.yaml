# @package _global_
# A maze from env.map=FILE.
defaults:
  - /task: maze
  - _self_

evaluations: 200000
