# The learner with no bonus. Every other algorithm of this package starts from this file.
defaults:
  - qmix_plus_config
  - _self_

name: qmix_plus # The key in results files.

mixer: qmix # qmix or vdn
mixing_embed_dim: 32
hypernet_dim: 64
double_q: true
n_steps: 5 # The length of returns for agents without memory.
td_lambda: 0.6 # Used instead by recurrent agents, which train on whole episodes.
whole_episodes: false # Train agents without memory that way too.
agent_id: true
last_action: true
return_scale: 10.0 # Rewards are rescaled so that the largest return seen has this size.
success_fraction: 0.25 # The share of each batch from the best episodes, while they are rare.
success_memory: 10_000 # The frames reserved for them.
compile: false # torch.compile each update, for agents without memory. It needs a C++ compiler.
cuda_graph: false # Replay each update as a CUDA graph. It has not been run on a GPU.

bonuses: {} # name: {_target_: a Bonus class, and its arguments}
weighting: null # How a bonus's columns are summed. null weighs them equally.
model_update_ratio: 0.25 # Gradient steps of a bonus's model for each step of the policy.
model_batch_size: 128
rescore_ratio: 1.0 # Stored scores renewed for each collected frame, for cached bonuses.

# false adds the bonuses to the reward (see shaping); true gives them to an explorer.
dual_policy: false

# What staying one standard deviation above the mean bonus for 1 / (1 - gamma) steps is worth,
# as a share of the largest return.
shaping:
  scale: 0.3
  final_scale: 0.015
  half_life: 10 # Paying episodes that halve the distance to final_scale.

explorer:
  beta: ${oc.select:paper.beta,0.1} # The chance, at each step, that it acts for the whole team.
  beta_min: 0.05 # The final epsilon is lowered by as much.
  anneal_frames: null # null follows epsilon's schedule.
  temperature: 1.0
  gamma: 0.9
  n_steps: 1 # On whole episodes, TD(lambda) with lambda = 1 - 1 / n_steps.
  use_state: true
