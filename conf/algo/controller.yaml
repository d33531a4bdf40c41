# @package _global_
# For control tasks: an evolution strategy on a small policy, with short episodes first and restarts.
defaults:
  - override /genome: controller
  - override /variation: controller
  - override /selection: controller
  - override /archive: none
