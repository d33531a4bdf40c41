# @package _global_
# Lehman's species: 250 individuals, and a threshold that varies.
defaults: [stanley, _self_]

population: 250
selection:
  threshold: 6.0
  target_species: 15
