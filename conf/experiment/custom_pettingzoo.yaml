defaults:
  - custom
  - _self_

# -1 is the value in custom.yaml, or less if frames are large, as with images.
off_policy_memory_size: -1
off_policy_train_batch_size: -1
on_policy_collected_frames_per_batch: -1
on_policy_minibatch_size: -1
evaluation_episodes: -1
