"""Lets a run's explorer play on its own, to see what it has learnt."""

from typing import Any

from tensordict import TensorDictBase
from torchrl.envs import ExplorationType, TensorDictPrimer, TransformedEnv, set_exploration_type

from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment.collector import on_device
from benchmarl_explore.experiment.experiment import ExploreExperiment


def play_explorer(
    experiment: ExploreExperiment, seed: int, frames: list[Any] | None = None
) -> list[TensorDictBase]:
    """As :meth:`ExploreExperiment.play`, with the explorer acting at every step."""
    policies = list(experiment.group_policies.values())
    if any(getattr(policy, "explorer", None) is None for policy in policies):
        raise UserError(f"{experiment.algorithm_name} has no explorer.")
    policies = [policy.explorer_alone() for policy in policies]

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
