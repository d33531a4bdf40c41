# @package _global_
# NEAT with novelty search, after Lehman & Stanley 2011.
defaults:
  - override /genome: stanley_recurrent
  - override /variation: lehman
  - override /selection: lehman
  - override /archive: lehman
