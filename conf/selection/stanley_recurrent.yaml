# @package _global_
# Stanley's species for 1,000 individuals.
defaults: [stanley, _self_]

population: 1000
selection:
  threshold: 4.0
