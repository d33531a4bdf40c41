# @package _global_
# DE on novelty, with a decay that adjusts itself.
defaults:
  - override /genome: fixed
  - override /variation: de
  - override /selection: de
  - override /archive: adaptive
