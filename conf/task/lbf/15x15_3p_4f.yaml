env_id: Foraging-15x15-3p-4f-v3
max_steps: 50
kwargs: {} # Passed to the environment.
