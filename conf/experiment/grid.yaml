defaults:
  - common
  - _self_

gamma: 0.97
exploration_eps_end: 0.1
exploration_anneal_frames: 20_000
max_n_frames: 400_000
off_policy_n_envs_per_worker: 32
off_policy_collected_frames_per_batch: 800
off_policy_n_optimizer_steps: 25
off_policy_train_batch_size: 128
off_policy_memory_size: 200_000
on_policy_n_envs_per_worker: 30
on_policy_collected_frames_per_batch: 3000
on_policy_n_minibatch_iters: 4
on_policy_minibatch_size: 750
evaluation_interval: 20_000
evaluation_episodes: 1 # The tasks and the greedy policy are deterministic.
checkpoint_interval: 100_000
