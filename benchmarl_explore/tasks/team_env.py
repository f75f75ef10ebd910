"""The specs and TensorDicts of an environment with one group of agents and a shared reward."""

from collections.abc import Sequence

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.data import Binary, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from benchmarl_explore.tasks.base import SUCCESS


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
        features: a name for each entry of the state.
        masked: whether some actions can be illegal.
    """

    def __init__(
        self,
        batch_size: tuple[int, ...],
        device: torch.device | str,
        n_agents: int,
        n_actions: int,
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
        actions = Composite(action=Categorical(n_actions, (n_agents,)), shape=(n_agents,))
        self.full_observation_spec_unbatched = observed.to(device)
        self.full_action_spec_unbatched = Composite(agents=actions).to(device)
        self.full_reward_spec_unbatched = Composite(reward=Unbounded((1,))).to(device)
        self.full_done_spec_unbatched = done_spec().to(device)

    def step_and_maybe_reset(
        self, tensordict: TensorDictBase
    ) -> tuple[TensorDictBase, TensorDictBase]:
        """TorchRL's method, without its checks: ``restart`` already describes every environment."""
        after = self._step(tensordict)
        done = after.get("done")
        current = self.restart(done) if done.any() else after.exclude("reward")
        if (preset := tensordict.get("next", None)) is not None:
            after.update(preset)
        return tensordict.set("next", after), current

    def restart(self, chosen: Tensor) -> TensorDictBase:
        """Start new episodes where ``chosen``, ``[*batch, 1]``. Returns what all the teams see."""
        raise NotImplementedError

    def _reset(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        return self.restart(resetting(self, tensordict))

    def pack(
        self,
        observation: Tensor,
        state: Tensor,
        mask: Tensor | None = None,
        outcome: tuple[Tensor, Tensor, Tensor, Tensor] | None = None,
    ) -> TensorDictBase:
        """The result of a reset or, with an ``outcome``, of a step.

        ``outcome`` is the reward, termination, time-out and success, each ``[*batch, 1]``.
        """
        batch, device = self.batch_size, self.device
        agents = {"observation": observation} | ({} if mask is None else {"action_mask": mask})
        data = {"agents": TensorDict(agents, (*batch, self.n_agents), device), "state": state}
        if outcome is None:
            flags = torch.zeros(3, *batch, 1, dtype=torch.bool, device=device)
            terminated, timed_out, success = flags
        else:
            data["reward"], terminated, timed_out, success = outcome
        data["info"] = TensorDict({SUCCESS[1]: success}, batch, device)
        data["terminated"] = terminated
        data["truncated"] = timed_out & ~terminated
        data["done"] = terminated | timed_out
        return TensorDict(data, batch, device)
