factory: null # module:class of the scenario
kwargs: {} # Passed to its make_world.
name: null # In folders, tables and figures. By default the class's.
max_steps: null # Episodes are truncated here. With null, done() has to end them.
groups: null # By the agents' names, as in BenchMARL, unless rewards cancel. See custom/pettingzoo.
