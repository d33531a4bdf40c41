# The NEAT-HD paper's lander experiment: 2 algorithms, 5 thresholds, 50 seeds.
seeds: 50
overrides:
  - env=lander_dynamic
  - env.physics=compiled
  - genome.normalise=added_code  # as the code that made the paper's figures
  - selection.threshold=0.5,0.9,1.3,1.7,2.1
baseline: NEAT
arms:
  NEAT: algo=neat
  NEAT-HD: algo=neat_hd
