# @package _global_
# NEAT-HD: NEAT with mates from any species.
defaults:
  - override /genome: neat
  - override /variation: neat
  - override /selection: neat_hd
  - override /archive: none
