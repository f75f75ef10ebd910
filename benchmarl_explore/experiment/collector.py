"""Plays the policy in the training environments, from a state that can be saved."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property, partial, reduce
from typing import Any

import torch
from benchmarl.environments import TaskClass
from tensordict import TensorDictBase
from torchrl import set_auto_unwrap_transformed_env
from torchrl.data import Composite
from torchrl.envs import EnvBase, ExplorationType, set_exploration_type

from benchmarl_explore.experiment import randomness, serialization, stepping
from benchmarl_explore.functional import actions
from benchmarl_explore.tasks import ExploreTask

Policy = Callable[[TensorDictBase], TensorDictBase]


def in_turn(policies: Iterable[Policy]) -> Policy:
    """The groups' policies as one, without the bookkeeping of a ``TensorDictSequential``."""
    return partial(reduce, lambda data, policy: policy(data), list(policies))


def on_device(policy: Policy, device: str, env_device: str) -> Policy:
    """``policy``, which lives on ``device``, for an environment on ``env_device``."""
    if torch.device(device) == torch.device(env_device):
        return policy
    return lambda data: policy(data.to(device)).to(env_device)


def randomize(data: TensorDictBase, action_spec: Composite) -> None:
    """Replace every group's action with a random legal one."""
    for (group, name), spec in action_spec.items(True, True):
        mask = data.get((group, "action_mask"), None)
        action = spec.rand(data.shape) if mask is None else actions.uniform(mask.bool())
        data.set((group, name), action)


class Collector:
    """Steps a batch of environments, which are built on first use.

    Args:
        make_env: builds the environments.
        policy: acts in them.
        task: knows how to save them.
        seed: their seed.
    """

    def __init__(
        self, make_env: Callable[[], EnvBase], policy: Policy, task: TaskClass, seed: int
    ) -> None:
        self.make_env = make_env
        self.policy = policy
        self.task = task
        self.seed = seed
        self.current: TensorDictBase | None = None

    @cached_property
    def env(self) -> EnvBase:
        """The environments."""
        with set_auto_unwrap_transformed_env(True):
            return self.make_env()

    def collect(self, steps: int, frames: int, random: bool = False) -> TensorDictBase:
        """``[environments, steps]`` of experience, when ``frames`` have been collected before."""
        if self.current is None:
            randomness.seed_env(self.env, randomness.derive(self.seed, frames))
            self.current = self.env.reset()
        current, played, advance = self.current, [], stepping.stepper(self.env)
        with set_exploration_type(ExplorationType.RANDOM):
            for _ in range(steps):
                current = self.policy(current)
                if random:
                    randomize(current, self.env.full_action_spec_unbatched)
                step, current = advance(current)
                played.append(step)
        self.current = current.detach()
        # Like TorchRL's collector, drop private keys. BenchMARL's recurrent models rely on it.
        keys = played[0].keys(True, True)
        private = [key for key in keys if (key if isinstance(key, str) else key[-1])[0] == "_"]
        return stepping.stack([step.exclude(*private) for step in played] if private else played, 1)

    def state_dict(self) -> dict[str, Any] | None:
        """The episodes under way, or None if the simulator cannot be saved."""
        if self.current is None or not isinstance(self.task, ExploreTask):
            return None
        simulator = self.task.save_env(self.env.base_env)
        if simulator is None:
            return None
        return {"simulator": simulator, "current": serialization.pack(self.current)}

    def load_state_dict(self, state: dict[str, Any] | None) -> None:
        """Carry on from :meth:`state_dict`. Without a state, episodes start again."""
        self.current = None
        if state is not None:
            self.env.reset()
            self.task.load_env(self.env.base_env, state["simulator"])
            self.current = serialization.unpack(state["current"]).to(self.env.device)

    def shutdown(self) -> None:
        """Close the environments, if they were built."""
        if "env" in vars(self):
            with suppress(RuntimeError):  # TorchRL complains if a signal has ended its workers.
                vars(self).pop("env").close(raise_if_closed=False)
