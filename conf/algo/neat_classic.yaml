# @package _global_
# NEAT with the settings of Stanley & Miikkulainen 2002.
defaults:
  - override /genome: stanley
  - override /variation: stanley
  - override /selection: stanley
  - override /archive: none
