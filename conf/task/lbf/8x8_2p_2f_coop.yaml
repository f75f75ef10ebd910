env_id: Foraging-8x8-2p-2f-coop-v3
max_steps: 50
kwargs: {} # Passed to the environment.
