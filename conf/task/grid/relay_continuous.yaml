twist: plain # docs/tasks.md lists the others.
max_steps: 100
energy_cost: 0.01
