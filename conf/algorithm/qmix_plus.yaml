# The learner with no bonus. Every other algorithm of this package starts from this file.
# A setting marked "part" also takes {_target_: a class of your own, and its arguments}.
defaults:
  - qmix_plus_config
  - _self_

name: qmix_plus # The key in results files.

mixer: qmix # Part: qmix, qplex, vdn or independent.
mixing_embed_dim: 32
hypernet_dim: 64
double_q: true
n_steps: 5 # The length of returns for agents without memory.
final_n_steps: null # They shorten to this as success becomes usual, as far as gamma allows.
td_lambda: 0.6 # Used instead by recurrent agents, which train on whole episodes.
whole_episodes: false # Train agents without memory that way too.
sequence_steps: 16 # The shortest training sequence. It doubles until any episode fits.
target_speed: 1.0 # Target networks follow so many times faster than the experiment says.
final_lr: 1.0 # The learning rate falls to this share of the experiment's as success becomes usual.
value_ceiling: true # Bootstrap from no more than the best episode so far could be worth.
return_scale: 10.0 # Rewards are rescaled so that the largest return seen has this size.
compile: null # Compile the update. null does where that repays its time; it needs a C++ compiler.
cuda_graph: false # Replay each update as a CUDA graph.

agent_id: true
last_action: true
scale_pixels: true # Divide uint8 images by 255 on their way to a CNN.
max_state_features: 8192 # A wider state, or a large image, is encoded. null never encodes.
continuous_actions: false # Take them from a task that also has discrete ones.
action_bins: 3 # The values to choose from in each dimension of a continuous action.
factor_actions: true # Give each dimension of a MultiDiscrete action its own head.

success_fraction: 0.25 # The share of each batch from the best episodes, while they are rare.
success_memory: 10_000 # The frames reserved for them.
sampler: uniform # Part: uniform, or frontier, which leads to the steps with the highest bonus.
frontier:
  share: 0.5
  half_life: 50 # Episodes of positive return that halve the share. null keeps it.
  candidates: 8192 # The stored steps that are ranked after each collected batch.
  lead: 10 # A window starts up to so many steps before the ranked one.

bonuses: {} # name: {_target_: a Bonus class, and its arguments}
weighting: null # Part: how a bonus's columns are summed. null weighs them equally.
model_update_ratio: 0.25 # Gradient steps of a bonus's model for each step of the policy.
model_batch_size: 128 # The transitions in each. null takes the policy's batch size.
rescore_ratio: 1.0 # Stored scores renewed for each collected frame, for cached bonuses.

# false adds the bonuses to the reward (see shaping); true gives them to an explorer.
dual_policy: false

# What staying one standard deviation above the mean bonus for 1 / (1 - gamma) steps is worth,
# as a share of the largest return.
shaping:
  scale: 0.3
  final_scale: 0.015
  # Part: or discoveries, discoveries_late, linear, run (linear to the end), shortfall or constant.
  schedule: rewarded_episodes
  half_life: 10 # Episodes of positive return that halve the distance to final_scale.

explorer:
  rule: step # Part: it takes over the team for a step or an episode, or one agent for a step.
  beta: 0.1 # The chance that it does.
  beta_min: 0.05
  schedule: linear # Part: as for shaping.
  anneal_frames: null # null follows epsilon's schedule.
  temperature: 1.0
  mixer: vdn # Part. null takes the exploiter's kind.
  sampler: null # Part. null gives it the exploiter's batches.
  gamma: 0.9 # null takes the exploiter's, here and in the next line.
  n_steps: 1 # On whole episodes, TD(lambda) with lambda = 1 - 1 / n_steps.
  use_state: true
  bonus_scale: 1.0 # What a standard deviation of the bonus is worth to it, at each step.
  final_weight: 1.0 # Of its steps in the exploiter's loss, once the exploiter succeeds.
# How far the task's positive rewards replace that bonus, while the exploiter has yet to learn them.
gain_weight: 0.0
patience: null # It stops waiting after so many near-best episodes without progress.

# Under the episode rule, an agent of the explorer sometimes repeats one random action.
wander:
  chance: 0.02 # Of starting, at each step.
  longest: 20 # Steps.
