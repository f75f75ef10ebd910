factory: null # module:class of the scenario
kwargs: {} # Passed to its make_world.
max_steps: 100
