"""Fits a user's task, the models and the preset's sizes to one another."""

from contextlib import closing
from copy import copy, deepcopy

from benchmarl.algorithms.common import AlgorithmConfig
from benchmarl.environments import TaskClass
from benchmarl.experiment import ExperimentConfig
from benchmarl.models import CnnConfig, DeepsetsConfig, GnnConfig, GruConfig, LstmConfig, MlpConfig
from benchmarl.models.common import ModelConfig, SequenceModelConfig

from benchmarl_explore import presets, tasks
from benchmarl_explore.algorithms import QmixPlusConfig
from benchmarl_explore.auto_model import AutoConfig
from benchmarl_explore.tasks.custom import Custom
from benchmarl_explore.tasks.parallel.options import Inputs

INPUTS: dict[type, Inputs] = {
    CnnConfig: "images",
    DeepsetsConfig: "sets",
    GnnConfig: "entries",
    **dict.fromkeys((MlpConfig, GruConfig, LstmConfig), "vector"),
}


def _inputs(model: ModelConfig) -> Inputs | None:
    first = model.model_configs[0] if isinstance(model, SequenceModelConfig) else model
    return INPUTS.get(type(first))


def fit(
    task: TaskClass,
    algorithm: AlgorithmConfig,
    model: ModelConfig,
    critic: ModelConfig | None,
    config: ExperimentConfig,
) -> tuple[TaskClass, ModelConfig, ModelConfig | None, ExperimentConfig]:
    """The task, the models and the config to run with. The arguments stay as they are.

    Observations take the form that a chosen model reads. ``model=auto`` and sizes of -1 follow
    from the observations. Other tasks than the user's own are only checked.
    """
    tasks.check(task)
    if not isinstance(task, Custom):
        return task, model, critic, config
    continuous = not task.supports_discrete_actions()
    task = copy(task)
    task.early_stop = True
    # Our learner flattens for itself, so its replay can keep images as bytes.
    flattens = isinstance(algorithm, QmixPlusConfig) and _inputs(model) == "vector"
    task.inputs = None if flattens else _inputs(model)
    with closing(task.get_env_fun(1, continuous, 0, config.sampling_device)()) as env:
        groups, observed, state = (
            task.group_map(env),
            task.observation_spec(env),
            task.state_spec(env),
        )
    shapes = [[leaf.shape[1:] for leaf in observed[group].values(True, True)] for group in groups]
    if isinstance(model, AutoConfig):
        first, *others = map(model.choose, shapes)
        model = first if all(other == first for other in others) else model
    if any(len(shape) > 1 for group in shapes for shape in group):
        if algorithm.has_independent_critic() or state is None:
            critic = deepcopy(model) if critic and _inputs(critic) == "vector" else critic
        elif critic is None:
            critic = MlpConfig.get_from_yaml()
    specs = [observed, *[state] * len(groups)] if state is not None else [observed]
    leaves = [leaf for spec in specs for leaf in spec.values(True, True)]
    frame_bytes = sum(leaf.shape.numel() * leaf.dtype.itemsize for leaf in leaves)
    return task, model, critic, presets.sized(config, frame_bytes)
