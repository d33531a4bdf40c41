# @package _global_
# NEAT as in the NEAT-HD paper's Table 1.
defaults:
  - override /genome: neat
  - override /variation: neat
  - override /selection: neat
  - override /archive: none
