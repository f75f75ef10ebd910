# The other settings are those of custom/pettingzoo.
env_id: null # package:Name-v0
factory: null # or module:function that returns the environment
kwargs: {}
name: null
max_steps: null
groups: null
batched: true
flatten: false
image_size: 84
max_items: 32
