# @package _global_
# Particle swarm optimisation of a fixed network's weights.
defaults:
  - override /genome: fixed
  - override /variation: pso
  - override /selection: pso
  - override /archive: none
