# @package _global_
# The double pole without velocities, which needs memory.
defaults:
  - /task: double_pole
  - _self_

evaluations: 300000
env:
  velocities: false
