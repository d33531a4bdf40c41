# The goal moves to -1.5 at generation 100, and to 1.5 at 200.
defaults: [steps, _self_]

setting: env.goal
at: [100, 200]
values: [-1.5, 1.5]
