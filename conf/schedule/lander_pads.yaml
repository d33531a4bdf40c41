# The pad moves to -5 m at generation 100, and to 5 m at 200.
defaults: [steps, _self_]

setting: env.pad
at: [100, 200]
values: [-5.0, 5.0]
