# For observations that start with a block for each teammate, then one for each target. A block of
# zeros is out of sight. The last actions are aimed at the targets. The first two sizes are SMAX's.
name: units

unit_size: 13 # The entries of one block.
plain_actions: 5 # The actions that have no target.
code_size: 32 # The entries of a unit's code.
width: 64 # Of the trunk's two layers.
