players: [1, 2, 3] # The controlled players of the left team.
opponents: [0, 1] # The observed players of the right team.
max_steps: 150
batched: false # One match in each process, with experiment.parallel_collection.
