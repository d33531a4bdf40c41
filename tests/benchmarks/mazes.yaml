# Evaluations to solve a maze, by method. Choose the map on the command line.
seeds: 40
overrides: stop_when_solved=true
baseline: δ = 0.99
arms:
  Objective: algo=de
  Novelty: algo=de_novelty
  RAN: algo=de_ran
  δ = 0.99: algo=de_decay
  δ = 0.9: algo=de_decay archive.delta=0.9
  δ = 0.8: algo=de_decay archive.delta=0.8
  Adaptive: algo=de_adaptive
  Explorer: algo=explorer
