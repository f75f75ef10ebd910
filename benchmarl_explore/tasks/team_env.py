"""The specs and TensorDicts of an environment with one group of agents and a shared reward."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.data import Binary, Categorical, Composite, TensorSpec, Unbounded
from torchrl.envs import EnvBase

from benchmarl_explore.tasks.base import SUCCESS

Array = Tensor | np.ndarray


def flag_spec() -> Categorical:
    """The spec of one true or false value."""
    return Categorical(2, (1,), dtype=torch.bool)


def done_spec() -> Composite:
    """The spec of ``done``, ``terminated`` and ``truncated``."""
    return Composite({name: flag_spec() for name in ("done", "terminated", "truncated")})


def resetting(env: EnvBase, data: TensorDictBase | None) -> Tensor:
    """Which environments a call to ``_reset`` is about, ``[*batch, 1]``."""
    chosen = None if data is None else data.get("_reset", None)
    everyone = torch.ones(*env.batch_size, 1, dtype=torch.bool, device=env.device)
    return everyone if chosen is None else chosen


class TeamEnv(EnvBase):
    """Declares the specs, and packs tensors to match them.

    Args:
        batch_size: ``(environments,)``, or ``()`` for a single one.
        n_actions: the choices of each agent, or the spec of all their actions.
        features: a name for each entry of the state.
        masked: whether some actions can be illegal.
    """

    def __init__(
        self,
        batch_size: tuple[int, ...],
        device: torch.device | str,
        n_agents: int,
        n_actions: int | TensorSpec,
        observation_size: int,
        features: Sequence[str | None],
        masked: bool = False,
    ) -> None:
        super().__init__(device=device, batch_size=batch_size)
        self.n_agents = n_agents
        self.group_map = {"agents": [f"agent_{index}" for index in range(n_agents)]}
        self.state_feature_names = list(features)
        agents = Composite(observation=Unbounded((n_agents, observation_size)), shape=(n_agents,))
        if masked:
            agents["action_mask"] = Binary(n_actions, (n_agents, n_actions), dtype=torch.bool)
        observed = Composite({"agents": agents, "state": Unbounded((len(features),))})
        observed[SUCCESS] = flag_spec()
        given = isinstance(n_actions, TensorSpec)
        action = n_actions if given else Categorical(n_actions, (n_agents,))
        actions = Composite(action=action, shape=(n_agents,))
        self.full_observation_spec_unbatched = observed.to(device)
        self.full_action_spec_unbatched = Composite(agents=actions).to(device)
        self.full_reward_spec_unbatched = Composite(reward=Unbounded((1,))).to(device)
        self.full_done_spec_unbatched = done_spec().to(device)
        # EnvBase's properties are too slow for every step.
        self._batch, self._team = torch.Size(batch_size), torch.Size((*batch_size, n_agents))
        self._target = self.device

    def step_and_maybe_reset(
        self, tensordict: TensorDictBase
    ) -> tuple[TensorDictBase, TensorDictBase]:
        """TorchRL's method, without its checks: ``restart`` already describes every environment."""
        after = self._step(tensordict)
        done = after.get("done")
        current = self.restart(done) if done.any() else self._without_reward(after)
        if (preset := tensordict.get("next", None)) is not None:
            after.update(preset)
        return tensordict.set("next", after), current

    def _wrap(self, entries: dict[str, Any], shape: torch.Size) -> TensorDictBase:
        """A TensorDict made without checks, which cost more than a grid's step."""
        return TensorDict._new_unsafe(entries, shape, self._target, nested=False)

    def _without_reward(self, after: TensorDictBase) -> TensorDictBase:
        """A copy that shares tensors but no TensorDict, since the policy writes into it."""
        entries = dict(after.items())
        del entries["reward"]
        entries["agents"] = self._wrap(dict(entries["agents"].items()), self._team)
        entries["info"] = self._wrap(dict(entries["info"].items()), self._batch)
        return self._wrap(entries, self._batch)

    def _tensor(self, array: Array) -> Tensor:
        tensor = torch.from_numpy(array) if isinstance(array, np.ndarray) else array
        return tensor if tensor.device == self._target else tensor.to(self._target)

    def restart(self, chosen: Tensor) -> TensorDictBase:
        """Start new episodes where ``chosen``, ``[*batch, 1]``. Returns what all the teams see."""
        raise NotImplementedError

    def _reset(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        return self.restart(resetting(self, tensordict))

    def pack(
        self,
        observation: Array,
        state: Array,
        mask: Array | None = None,
        outcome: tuple[Any, Any, Any, Any] | None = None,
    ) -> TensorDictBase:
        """The result of a reset or, with an ``outcome``, of a step. Arrays are not copied.

        ``outcome`` is the reward, termination, time-out and success, each ``[*batch, 1]``.
        """
        tensor = self._tensor
        agents = {"observation": tensor(observation)}
        if mask is not None:
            agents["action_mask"] = tensor(mask)
        data = {"agents": self._wrap(agents, self._team), "state": tensor(state)}
        if outcome is None:
            terminated, timed_out, success = np.zeros((3, *self._batch, 1), bool)
        else:
            reward, terminated, timed_out, success = outcome
            data["reward"] = tensor(reward)
        data["info"] = self._wrap({SUCCESS[1]: tensor(success)}, self._batch)
        data["terminated"] = tensor(terminated)
        data["truncated"] = tensor(timed_out & ~terminated)
        data["done"] = tensor(terminated | timed_out)
        return self._wrap(data, self._batch)
