# The novelty paper's experiment: 10 methods, 2 maps, 40 seeds.
seeds: 40
overrides:
  - env=maze_normal,maze_hard
baseline: Novelty
arms:
  Objective: algo=de
  Novelty: algo=de_novelty
  RAN: algo=de_ran
  δ = 0.99: algo=de_decay archive.delta=0.99
  δ = 0.9: algo=de_decay archive.delta=0.9
  δ = 0.8: algo=de_decay archive.delta=0.8
  δ = 0.7: algo=de_decay archive.delta=0.7
  δ = 0.6: algo=de_decay archive.delta=0.6
  δ = 0.5: algo=de_decay archive.delta=0.5
  δ = 0.2: algo=de_decay archive.delta=0.2
