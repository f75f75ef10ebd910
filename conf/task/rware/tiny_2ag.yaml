env_id: rware-tiny-2ag-v2
max_steps: 500
kwargs: {} # Passed to the environment.
