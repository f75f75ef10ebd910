factory: null # module:function that returns a parallel environment
kwargs: {} # Passed to it, as in +task.kwargs.size=5
max_steps: 1000 # Episodes are truncated here, if the environment has not ended them.
groups: one # one team, or by_name: a separate learner for scout_0, scout_1 and for medic_0
batched: true # false lets experiment.parallel_collection put each environment in a process.
