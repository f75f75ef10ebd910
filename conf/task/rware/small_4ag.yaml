env_id: rware-small-4ag-v2
max_steps: 500
kwargs: {} # Passed to the environment.
