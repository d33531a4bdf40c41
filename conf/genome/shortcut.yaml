# A linear policy with a bias, and a small recurrent layer beside it.
defaults: [fixed, _self_]

hidden: [3]
bias: true
shortcuts: true
