defaults:
  - common
  - _self_

gamma: 0.95
max_n_frames: 600_000
off_policy_n_envs_per_worker: 120
off_policy_collected_frames_per_batch: 3000
off_policy_n_optimizer_steps: 60
off_policy_train_batch_size: 128
off_policy_memory_size: 300_000
on_policy_n_envs_per_worker: 60
on_policy_collected_frames_per_batch: 6000
on_policy_n_minibatch_iters: 8
on_policy_minibatch_size: 1500
evaluation_interval: 30_000
evaluation_episodes: 100
checkpoint_interval: 150_000
