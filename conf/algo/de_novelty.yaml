# @package _global_
# DE on novelty, with scores that are never updated.
defaults:
  - override /genome: fixed
  - override /variation: de
  - override /selection: de
  - override /archive: novelty
