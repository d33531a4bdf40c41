# @package _global_
# DE on novelty, with scores recalculated each generation.
defaults:
  - override /genome: fixed
  - override /variation: de
  - override /selection: de
  - override /archive: ran
