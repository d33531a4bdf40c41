# Stanley's rates for his large population.
defaults: [stanley, _self_]

add_link: 0.3
