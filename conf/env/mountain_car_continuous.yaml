# @package _global_
# Gymnasium's MountainCarContinuous-v0, compiled.
defaults:
  - /task: mountain_car_continuous
  - _self_

env_steps: 15000000
episodes: 4
