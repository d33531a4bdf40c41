# Truncation whose survivors are evaluated again, so that luck does not hold a niche.
defaults: [truncation, _self_]

keep: 0.3
reevaluate: true
