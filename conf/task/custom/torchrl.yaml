factory: null # module:name of a function that returns an EnvBase, or of its class
kwargs: {}
name: null # In folders, tables and figures. By default the factory's.
max_steps: null # Episodes are truncated here. With null, the environment has to end them.
groups: null # The environment's. one accepts a group whose rewards cancel.
