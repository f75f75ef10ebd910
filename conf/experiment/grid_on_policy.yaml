# What mappo and ippo also change in the presets of the grids.
max_n_frames: 600_000
# Smaller steps, and more of them, suit a continuous policy that has narrowed.
lr: 0.00015
on_policy_minibatch_size: 250
