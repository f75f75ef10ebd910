defaults:
  - offline
  - _self_

lr: 0.0005
gamma: 0.95
clip_grad_val: 10
polyak_tau: 0.01
exploration_eps_init: 1.0
exploration_eps_end: 0.05
exploration_anneal_frames: 100_000
max_n_frames: 600_000
off_policy_n_envs_per_worker: 120
off_policy_collected_frames_per_batch: 3000
off_policy_n_optimizer_steps: 60
off_policy_train_batch_size: 128
off_policy_memory_size: 300_000
on_policy_n_envs_per_worker: 60
evaluation_interval: 30_000
evaluation_episodes: 100
checkpoint_interval: 150_000
