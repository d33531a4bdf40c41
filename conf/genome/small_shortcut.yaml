# The shortcut genome with two hidden nodes, which is quicker to refine.
defaults: [shortcut, _self_]

hidden: [2]
