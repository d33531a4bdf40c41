# @package _global_
# The double pole with velocities.
defaults:
  - /task: double_pole
  - _self_

evaluations: 50000
