# Lehman's archive: squared distances, and admission above an adaptive threshold.
defaults: [novelty, _self_]

k: 15
distance: squared
admit: threshold
capacity: null
