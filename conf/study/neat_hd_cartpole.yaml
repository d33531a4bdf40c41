# The NEAT-HD paper's cart-pole experiment: 2 algorithms, 5 thresholds, 50 seeds.
seeds: 50
overrides:
  - env=cartpole_dynamic
  - selection.threshold=0.5,0.9,1.3,1.7,2.1
baseline: NEAT
arms:
  NEAT: algo=neat
  NEAT-HD: algo=neat_hd
