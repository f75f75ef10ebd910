format: 1
name: scout_8x8_2p_2f_coop_mlp__8f969f27_27_01_04-13_14_07
algorithm: scout
task: lbf/8x8_2p_2f_coop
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
    _task_: benchmarl_explore.tasks.simulators.LbfClass
    name: 8X8_2P_2F_COOP
    config:
      env_id: Foraging-8x8-2p-2f-coop-v3
      max_steps: 50
  algorithm_config:
    _class_: benchmarl_explore.algorithms.configs.ScoutConfig
    name: scout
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
    bonuses:
      novelty:
        _target_: benchmarl_explore.bonuses.FeatureNovelty
        paired: 12
        bins: 32
        ignore_idle: true
    weighting:
      _target_: benchmarl_explore.bonuses.CausalWeighting
      interval: 20000
      floor: 0.1
      gains_only: true
      typical_values: true
    shaping:
      _class_: benchmarl_explore.objectives.learner.Shaping
      scale: 0.3
      final_scale: 0.06
      half_life: 10
    dual_policy: true
    explorer:
      _class_: benchmarl_explore.algorithms.settings.ExplorerSettings
      beta: 0.8
      beta_min: 0.05
      anneal_frames: null
      temperature: 0.001
      gamma: 0.95
      n_steps: 3
      use_state: false
    model_update_ratio: 0.25
    model_batch_size: 128
    rescore_ratio: 1.0
    cuda_graph: false
    compile: false
    wander:
      _class_: benchmarl_explore.modules.explorers.Wander
      chance: 0.02
      longest: 20
    frontier:
      _class_: benchmarl_explore.data.frontier.Frontier
      share: 0.5
      half_life: 50
      candidates: 8192
      lead: 10
    gain_weight: 1.0
    target_speed: 5.0
    final_n_steps: 2
  model_config:
    _class_: benchmarl.models.mlp.MlpConfig
    num_cells:
    - 128
    - 128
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
  seed: 100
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
    lr: 0.0005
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
    max_n_frames: 300000
    on_policy_collected_frames_per_batch: 6000
    on_policy_n_envs_per_worker: 10
    on_policy_n_minibatch_iters: 45
    on_policy_minibatch_size: 400
    off_policy_collected_frames_per_batch: 800
    off_policy_n_envs_per_worker: 16
    off_policy_n_optimizer_steps: 25
    off_policy_train_batch_size: 128
    off_policy_memory_size: 200000
    off_policy_init_random_frames: 0
    off_policy_use_prioritized_replay_buffer: false
    off_policy_prb_alpha: 0.6
    off_policy_prb_beta: 0.4
    evaluation: true
    render: false
    evaluation_interval: 20000
    evaluation_episodes: 32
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
