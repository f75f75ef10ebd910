env_id: Foraging-10x10-3p-3f-v3
max_steps: 50
kwargs: {} # Passed to the environment.
