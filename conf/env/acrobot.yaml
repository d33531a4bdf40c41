# @package _global_
# Gymnasium's Acrobot-v1, compiled.
defaults:
  - /task: acrobot
  - _self_

env_steps: 15000000
episodes: 4
