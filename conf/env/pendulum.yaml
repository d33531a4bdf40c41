# @package _global_
# Gymnasium's Pendulum-v1, compiled.
defaults:
  - /task: pendulum
  - _self_

env_steps: 15000000
episodes: 4
