# @package _global_
# Exclusive or, the smallest task that needs a hidden node.
defaults:
  - /task: xor
  - _self_

evaluations: 50000
