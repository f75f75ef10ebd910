# The papers' SMAC settings, with episodes turned into frames at about 50 steps each.
defaults:
  - common
  - _self_

lr: 0.001
soft_target_update: false
hard_target_update_frequency: 25 # 200 episodes
max_n_frames: 2_000_000
parallel_collection: true
off_policy_n_envs_per_worker: 8
off_policy_collected_frames_per_batch: 400 # 8 episodes
off_policy_n_optimizer_steps: 1
off_policy_train_batch_size: 6400 # 128 episodes
off_policy_memory_size: 250_000 # 5,000 episodes
on_policy_n_envs_per_worker: 8
on_policy_collected_frames_per_batch: 3200
on_policy_n_minibatch_iters: 5
on_policy_minibatch_size: 3200
evaluation_interval: 20_000
evaluation_episodes: 32
checkpoint_interval: 100_000
