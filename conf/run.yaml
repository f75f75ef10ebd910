# The config of `benchmarl run`: BenchMARL's own, with the task's preset for training and model.
defaults:
  - algorithm: ???
  - optional task_base@task: ${task} # What a task file of the user's own builds on.
  - bonus@bonus: none
  - task: ???
  - experiment: for_task/${task}
  - model: for_task/${task}
  - model@critic_model: layers/mlp
  - paper: for_task/${task}
  - override hydra/launcher: joblib
  - _self_

seed: 0
# CPU threads. Small networks gain little from more, and results depend on the number.
threads: 1
# A run folder, or a checkpoint file, whose policy this run starts from.
init_from: null
# End the run once three evaluations in a row have this success rate, or this return on a task with
# no success signal.
stop_at: null

hydra:
  callbacks:
    keep_plans:
      _target_: benchmarl_explore.commands.sweeps.KeepPlans
    maximize_score:
      _target_: benchmarl_explore.commands.sweeps.MaximizeScore
  job_logging:
    root:
      level: WARNING
  run:
    dir: outputs/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
  sweep:
    dir: multirun/${now:%Y-%m-%d}/${now:%H-%M-%S-%f}
