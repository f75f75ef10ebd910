dense_reward: false
max_steps: 100
