# Truncation that starts again when it stalls, since a few populations never leave a dead end.
defaults: [truncation, _self_]

patience: 60
