defaults:
  - common
  - _self_

lr: 0.001
max_n_frames: 600_000
off_policy_n_envs_per_worker: 64
off_policy_collected_frames_per_batch: 1600
off_policy_n_optimizer_steps: 25
off_policy_train_batch_size: 256
off_policy_memory_size: 200_000
on_policy_n_envs_per_worker: 64
on_policy_collected_frames_per_batch: 4096
on_policy_n_minibatch_iters: 4
on_policy_minibatch_size: 1024
evaluation_interval: 40_000
evaluation_episodes: 64 # As many as for training, so that JAX compiles once.
checkpoint_interval: 400_000
