# Stanley's genome: steep sigmoids, weights within 8, and Eq. 1 with N = 1.
defaults: [neat, _self_]

activations: [steep_sigmoid]
output_activation: steep_tanh
initial_weight: 2.5
max_weight: 8.0
c_weight: 0.4
normalise: none
