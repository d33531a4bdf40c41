# Stanley's genome: sigmoids of slope 4.9 (centred, as 2o - 1), weights within 8, Eq. 1 with N = 1.
defaults: [neat, _self_]

activations: [steep_tanh]
output_activation: steep_tanh
initial_weight: 2.5
max_weight: 8.0
c_weight: 0.4
normalise: none
