# @package _global_
# For deceptive tasks: truncation on recalculated novelty.
defaults:
  - override /genome: shortcut
  - override /variation: isoline
  - override /selection: restarting
  - override /archive: ran
