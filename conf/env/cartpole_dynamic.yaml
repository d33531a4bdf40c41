# @package _global_
# The NEAT-HD paper's swing-up: the goal moves at generations 100 and 200.
defaults:
  - /task: cartpole
  - _self_
  - override /schedule: cartpole_goals

generations: 300
episodes: 2
