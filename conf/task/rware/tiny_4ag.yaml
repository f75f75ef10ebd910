env_id: rware-tiny-4ag-v2
max_steps: 500
