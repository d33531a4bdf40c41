# @package _global_
# Stanley's species: 150 individuals, shared by mean fitness, and the best fifth breed.
defaults: [neat, _self_]

population: 150
selection:
  threshold: 3.0
  representative: random
  sharing: score
  stagnation: 15
  ranking: fitness
  cull: 0.8
  elites: 0.0
  champion_above: 5
  tournament: 1
  interspecies: 0.001
