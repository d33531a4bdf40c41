# @package _global_
# Gymnasium's MountainCar-v0, compiled.
defaults:
  - /task: mountain_car
  - _self_

env_steps: 15000000
episodes: 4
