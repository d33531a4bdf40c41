# @package _global_
# The NEAT-HD paper's lander: the pad moves at generations 100 and 200.
defaults:
  - /task: lander
  - _self_
  - override /schedule: lander_pads

generations: 300
episodes: 2
