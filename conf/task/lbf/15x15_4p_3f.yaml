env_id: Foraging-15x15-4p-3f-v3
max_steps: 50
kwargs: {} # Passed to the environment.
