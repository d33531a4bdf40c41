# Noise on one weight in ten, which refines a policy without undoing it.
defaults: [isoline, _self_]

smallest: 0.05
largest: 3.0
rate: 0.1
line: 0.5
