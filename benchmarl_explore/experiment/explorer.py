"""Lets a run's explorer play on its own, to see what it has learnt."""

from copy import copy
from typing import Any

from tensordict import TensorDictBase
from torchrl.envs import ExplorationType, TensorDictPrimer, TransformedEnv, set_exploration_type

from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment.collector import on_device
from benchmarl_explore.experiment.experiment import ExploreExperiment
from benchmarl_explore.functional.schedules import Annealed
from benchmarl_explore.modules.explorers import Explorer


def play_explorer(
    experiment: ExploreExperiment, seed: int, frames: list[Any] | None = None
) -> list[TensorDictBase]:
    """As :meth:`ExploreExperiment.play`, with the explorer acting at every step."""
    policies = [copy(policy) for policy in experiment.group_policies.values()]
    for policy in policies:
        if (own := getattr(policy, "explorer", None)) is None:
            raise UserError(f"{experiment.algorithm_name} has no explorer.")
        policy._modules = {
            **policy._modules,
            "explorer": Explorer(own.agents, Annealed(1, 1, 0), own.temperature),
        }
        policy.random_frames = 0

    def act(data: TensorDictBase) -> TensorDictBase:
        with set_exploration_type(ExplorationType.RANDOM):
            for policy in policies:
                data = policy(data)
        return data

    memory = experiment.algorithm.memory_spec(explorer=True)
    env = TransformedEnv(
        experiment.test_env,
        TensorDictPrimer(memory, reset_key="_reset", expand_specs=True),
        auto_unwrap=True,
    )
    config = experiment.config
    return experiment.play(
        seed, frames, on_device(act, config.train_device, config.sampling_device), env
    )
