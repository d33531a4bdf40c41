# Stanley's rates of crossover and mutation.
defaults: [neat, _self_]

crossover: 0.75
unmatched: fitter
stay_disabled: 0.75
enable: 0.0
mutate_weights: 0.8
weight_rate: 1.0
weight_step: 2.5
step_shape: uniform
replace_weight: 0.1
add_node: 0.03
add_link: 0.05
