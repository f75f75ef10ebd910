# Pays when every agent is on its goal. BenchMARL's schema lacks the last three settings.
max_steps: 100
n_agents: 3
collisions: true
agents_with_same_goal: 1
split_goals: false
observe_all_goals: false
shared_rew: false
lidar_range: 0.35
agent_radius: 0.1
pos_shaping_factor: 0.0
agent_collision_penalty: 0.0
final_reward: 1.0
