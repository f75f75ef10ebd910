factory: null # module:function that returns a parallel environment
kwargs: {} # Passed to it, as in +task.kwargs.size=5
name: null # In folders, tables and figures. By default the factory's.
max_steps: null # Episodes are truncated here. With null, the environment has to end them.
# null is one team, unless the rewards cancel; one is so regardless. by_name gives scout_0, scout_1
# and medic_0 two learners, each gives them three, and {red: [a, b], blue: [c]} names the groups.
groups: null
batched: true # false lets experiment.parallel_collection put each environment in a process.
flatten: false # true makes each observation one vector, and a MultiDiscrete one joint choice.
image_size: 84 # Larger pictures are scaled down to this. null keeps them, and the state, whole.
max_items: 32 # The longest list in a Sequence space.
