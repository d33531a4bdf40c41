# RAN with an archive that forgets nothing.
defaults: [ran, _self_]

k: 15
capacity: null
