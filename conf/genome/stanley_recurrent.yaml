# Stanley's genome with recurrent links, and weights that count for more in the distance.
defaults: [stanley, _self_]

recurrent: true
c_weight: 3.0
