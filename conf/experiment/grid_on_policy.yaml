# What mappo and ippo change in the presets of the grids.
share_policy_params: false # All agents see the same, so one network would give them one role.
max_n_frames: 600_000
