# For simulators that step one environment at a time in Python.
defaults:
  - common
  - _self_

max_n_frames: 400_000
off_policy_n_envs_per_worker: 16
off_policy_collected_frames_per_batch: 800
off_policy_n_optimizer_steps: 25
off_policy_train_batch_size: 128
off_policy_memory_size: 200_000
on_policy_n_envs_per_worker: 16
on_policy_collected_frames_per_batch: 3200
on_policy_n_minibatch_iters: 4
on_policy_minibatch_size: 800
evaluation_interval: 20_000
evaluation_episodes: 32
checkpoint_interval: 100_000
