# The papers' football settings, with episodes turned into frames at about 50 steps each.
defaults:
  - common
  - _self_

soft_target_update: false
hard_target_update_frequency: 400 # 200 episodes
exploration_eps_end: 0.05 # EECE, Appendix F.
exploration_anneal_frames: 50_000
max_n_frames: 4_000_000
parallel_collection: true
off_policy_n_envs_per_worker: 4
off_policy_collected_frames_per_batch: 400 # 8 episodes
off_policy_n_optimizer_steps: 16
off_policy_train_batch_size: 1600 # 32 episodes
off_policy_memory_size: 250_000 # 5,000 episodes
on_policy_n_envs_per_worker: 10
on_policy_collected_frames_per_batch: 2000
on_policy_n_minibatch_iters: 15
on_policy_minibatch_size: 1000
evaluation_interval: 40_000
evaluation_episodes: 32
checkpoint_interval: 20_000
