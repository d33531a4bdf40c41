# @package _global_
# DE on novelty, with scores that decay by archive.delta.
defaults:
  - override /genome: fixed
  - override /variation: de
  - override /selection: de
  - override /archive: decay
