format: 1
name: vdn_3m_mlp__1c106ebc_27_01_04-15_42_12
algorithm: vdn
task: smax/3m
versions:
- python: 3.11.7
  benchmarl-explore: 0.1.0
  benchmarl: 1.5.2
  torch: 2.14.1
  torchrl: 0.11.1
  tensordict: 0.11.0
  hydra-core: 1.3.8
  numpy: 2.4.6
  vmas: 1.5.2
  pettingzoo: 1.25.0
  jax: 0.10.2
  jaxmarl: 0.2.0
  lbforaging: 2.0.0
  rware: 2.0.0
experiment:
  task:
    _task_: benchmarl_explore.tasks.smax.SmaxClass
    name: 3M
    config:
      dense_reward: false
      max_steps: 100
  algorithm_config:
    _class_: benchmarl.algorithms.vdn.VdnConfig
    delay_value: true
    loss_function: l2
  model_config:
    _class_: benchmarl.models.mlp.MlpConfig
    num_cells:
    - 64
    - 64
    layer_class:
      _type_: torch.nn.modules.linear.Linear
    activation_class:
      _type_: torch.nn.modules.activation.ReLU
    activation_kwargs: null
    norm_class: null
    norm_kwargs: null
    num_feature_dims: 1
  critic_model_config:
    _class_: benchmarl.models.mlp.MlpConfig
    num_cells:
    - 256
    - 256
    layer_class:
      _type_: torch.nn.modules.linear.Linear
    activation_class:
      _type_: torch.nn.modules.activation.Tanh
    activation_kwargs: null
    norm_class: null
    norm_kwargs: null
    num_feature_dims: 1
  seed: 102
  init_from: null
  config:
    _class_: benchmarl.experiment.experiment.ExperimentConfig
    sampling_device: cpu
    train_device: cpu
    buffer_device: cpu
    share_policy_params: true
    prefer_continuous_actions: true
    collect_with_grad: false
    parallel_collection: false
    gamma: 0.99
    lr: 0.001
    adam_eps: 1.0e-06
    adam_extra_kwargs: {}
    clip_grad_norm: true
    clip_grad_val: 10.0
    soft_target_update: true
    polyak_tau: 0.01
    hard_target_update_frequency: 5
    exploration_eps_init: 1.0
    exploration_eps_end: 0.05
    exploration_anneal_frames: 100000
    max_n_iters: null
    max_n_frames: 600000
    on_policy_collected_frames_per_batch: 6000
    on_policy_n_envs_per_worker: 60
    on_policy_n_minibatch_iters: 45
    on_policy_minibatch_size: 400
    off_policy_collected_frames_per_batch: 1600
    off_policy_n_envs_per_worker: 64
    off_policy_n_optimizer_steps: 25
    off_policy_train_batch_size: 256
    off_policy_memory_size: 200000
    off_policy_init_random_frames: 0
    off_policy_use_prioritized_replay_buffer: false
    off_policy_prb_alpha: 0.6
    off_policy_prb_beta: 0.4
    evaluation: true
    render: false
    evaluation_interval: 40000
    evaluation_episodes: 64
    evaluation_deterministic_actions: true
    evaluation_static: false
    loggers:
    - csv
    project_name: benchmarl
    wandb_extra_kwargs: {}
    create_json: true
    save_folder: null
    restore_file: null
    restore_map_location: null
    checkpoint_interval: 0
    checkpoint_at_end: false
    keep_checkpoints_num: 2
    exclude_buffer_from_checkpoint: false
  threads: 1
