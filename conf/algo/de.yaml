# @package _global_
# Differential evolution, rand/1/bin, on fitness.
defaults:
  - override /genome: fixed
  - override /variation: de
  - override /selection: de
  - override /archive: none
