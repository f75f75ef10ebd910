twist: plain # docs/tasks.md lists the others.
max_steps: 100
