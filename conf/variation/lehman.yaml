# Lehman's rates for the maze.
defaults: [stanley, _self_]

add_node: 0.005
add_link: 0.1
