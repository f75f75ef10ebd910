format: 1
name: qmix_plus_5m_vs_6m_units__0c856de4_27_01_04-15_13_07
algorithm: qmix_plus
task: smax/5m_vs_6m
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
    name: 5M_VS_6M
    config:
      dense_reward: false
      max_steps: 100
  algorithm_config:
    _class_: benchmarl_explore.algorithms.configs.QmixPlusConfig
    name: qmix_plus
    mixer: qmix
    mixing_embed_dim: 32
    hypernet_dim: 64
    double_q: true
    n_steps: 5
    td_lambda: 0.6
    whole_episodes: false
    agent_id: true
    last_action: true
    return_scale: 10.0
    success_fraction: 0.25
    success_memory: 10000
    bonuses: {}
    weighting: null
    shaping:
      _class_: benchmarl_explore.objectives.learner.Shaping
      scale: 0.3
      final_scale: 0.015
      half_life: 10
    dual_policy: false
    explorer:
      _class_: benchmarl_explore.algorithms.settings.ExplorerSettings
      beta: 0.1
      beta_min: 0.05
      anneal_frames: null
      temperature: 1.0
      gamma: 0.9
      n_steps: 1
      use_state: true
    model_update_ratio: 0.25
    model_batch_size: 128
    rescore_ratio: 1.0
    cuda_graph: false
    compile: false
  model_config:
    _class_: benchmarl_explore.modules.units.UnitsConfig
    unit_size: 13
    plain_actions: 5
    code_size: 32
    width: 64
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
  seed: 101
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
    gamma: 0.95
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
    max_n_frames: 3000000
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
