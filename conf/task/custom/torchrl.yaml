factory: null # module:function that returns an EnvBase
kwargs: {}
max_steps: 1000 # At least the length of the longest episode.
