# @package _global_
# For goals that move: an elite in every niche of behaviour.
defaults:
  - override /genome: small_shortcut
  - override /variation: sparse_steps
  - override /selection: niches
  - override /archive: competition
