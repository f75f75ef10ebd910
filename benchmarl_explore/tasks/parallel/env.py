"""PettingZoo-style parallel environments as one batched TorchRL environment."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.data import Binary, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from benchmarl_explore.errors import UserError, require
from benchmarl_explore.tasks.base import SUCCESS
from benchmarl_explore.tasks.parallel.seating import seat_agents
from benchmarl_explore.tasks.team_env import done_spec, flag_spec, resetting

Arrays = dict[Any, Any]


def _flag(infos: Mapping[Any, Any]) -> bool | None:
    """Whether any agent's info reports success, or None if none mentions it."""
    keys = ("success", "is_success")
    flags = [
        info[key]
        for info in infos.values()
        if isinstance(info, Mapping)
        for key in keys
        if key in info
    ]
    return any(flags) if flags else None


class ParallelEnvs(EnvBase):
    """Steps several simulators in turn, with TorchRL's bookkeeping done once for all.

    Args:
        make: builds one simulator.
        count: how many. None gives one, with no batch dimension.
        max_steps: the steps after which an episode is truncated.
        by_name: group agents by their names instead of making them one team.
        masked: whether actions can be illegal, or agents can leave.
        has_success: whether infos report success. None finds out from a random episode.
    """

    def __init__(
        self,
        make: Callable[[], Any],
        count: int | None,
        seed: int | None,
        device: str,
        max_steps: int,
        by_name: bool = False,
        masked: bool = False,
        has_success: bool | None = True,
    ) -> None:
        require(max_steps > 0, "task.max_steps", max_steps, "positive")
        super().__init__(device=device, batch_size=() if count is None else (count,))
        self.simulators = [make() for _ in range(count or 1)]
        first = self.simulators[0]
        if not hasattr(first, "possible_agents") or hasattr(first, "agent_iter"):
            raise UserError(
                f"{type(first).__name__} is not a PettingZoo parallel environment. "
                "Convert a turn-based one with pettingzoo.utils.aec_to_parallel."
            )
        if count and count > 1 and first is self.simulators[1]:
            raise UserError("task.factory must build a new environment each time it is called.")
        self.groups = seat_agents(first, by_name)
        self.group_map = {
            name: [str(s.name) for s in group.seats] for name, group in self.groups.items()
        }
        self.max_steps = max_steps
        self.masked = masked
        self.has_success = bool(has_success)
        self.state_feature_names = getattr(
            getattr(first, "unwrapped", first), "state_feature_names", None
        )
        self.steps = [0] * len(self.simulators)
        self._set_seed(seed)
        start = first.reset(seed=0)
        try:
            self.state_size = np.size(first.state())
        except (NotImplementedError, AttributeError):
            self.state_size = 0
        self.views = [self._view(0, *start)] * len(self.simulators)
        if has_success is None:
            self._probe_success()
        self._declare()

    def _probe_success(self) -> None:
        random = np.random.default_rng(0)
        while not self.views[0]["done"][0]:
            legal = {name: self.views[0][name, "action_mask"] for name in self.groups}
            self._advance(
                0,
                {
                    name: (random.random(mask.shape) * mask).argmax(1)
                    for name, mask in legal.items()
                },
            )
        self.has_success = self._reported is not None

    def _declare(self) -> None:
        observed, actions, rewards = Composite(), Composite(), Composite()
        for name, group in self.groups.items():
            shape = (len(group.seats),)
            observed[name] = Composite(observation=Unbounded((*shape, group.size)), shape=shape)
            if self.masked:
                size = group.n_actions
                observed[name, "action_mask"] = Binary(size, (*shape, size), dtype=torch.bool)
            actions[name] = Composite(action=Categorical(group.n_actions, shape), shape=shape)
            rewards[name] = Composite(reward=Unbounded((*shape, 1)), shape=shape)
        if self.state_size:
            observed["state"] = Unbounded((self.state_size,))
        if self.has_success:
            observed[SUCCESS] = flag_spec()
        self.full_observation_spec_unbatched = observed.to(self.device)
        self.full_action_spec_unbatched = actions.to(self.device)
        self.full_reward_spec_unbatched = rewards.to(self.device)
        self.full_done_spec_unbatched = done_spec().to(self.device)
        self._keys = [*observed.keys(True, True), "done", "terminated", "truncated"]

    def _set_seed(self, seed: int | None) -> None:
        self._seeds = np.random.default_rng(seed)

    def _view(self, index: int, observed: Mapping[Any, Any], infos: Mapping[Any, Any]) -> Arrays:
        view: Arrays = {key: [False] for key in ("done", "terminated", "truncated", SUCCESS)}
        for name, group in self.groups.items():
            view[name, "observation"], view[name, "action_mask"] = group.read(observed, infos)
        if self.state_size:
            view["state"] = np.array(self.simulators[index].state(), np.float32).ravel()
        return view

    def _advance(self, index: int, chosen: Mapping[str, Any]) -> None:
        simulator = self.simulators[index]
        actions = {
            seat.name: seat.action(int(action))
            for name, group in self.groups.items()
            for seat, action in zip(group.seats, chosen[name], strict=True)
            if seat.name in simulator.agents
        }
        observed, rewards, terminations, truncations, infos = simulator.step(actions)
        self.steps[index] += 1
        staying = [a for a in simulator.agents if not (terminations.get(a) or truncations.get(a))]
        cut = [a for a in truncations if truncations[a] and not terminations.get(a)]
        terminated = not staying and not cut
        done = not staying or self.steps[index] >= self.max_steps
        # At the end, what each agent last saw is kept for bootstrapping.
        present = (
            observed
            if terminated
            else {a: observed[a] for a in staying + cut * done if a in observed}
        )
        view = self.views[index] = self._view(index, present, infos)
        self._reported = _flag(infos)
        view[SUCCESS] = [done and bool(self._reported)]
        view |= {"done": [done], "terminated": [terminated], "truncated": [done and not terminated]}
        view |= {(name, "reward"): group.reward(rewards) for name, group in self.groups.items()}

    def _pack(self, keys: list[Any]) -> TensorDictBase:
        batch = self.batch_size
        data = {
            name: TensorDict({}, (*batch, len(group.seats))) for name, group in self.groups.items()
        }
        packed = TensorDict(data, batch, self.device)
        for key in keys:
            stacked = torch.from_numpy(np.array([view[key] for view in self.views]))
            packed.set(key, stacked if batch else stacked[0])
        return packed

    def _reset(self, tensordict: TensorDictBase | None = None) -> TensorDictBase:
        for index in resetting(self, tensordict).flatten().nonzero().flatten().tolist():
            self.steps[index] = 0
            start = self.simulators[index].reset(seed=int(self._seeds.integers(2**31 - 1)))
            self.views[index] = self._view(index, *start)
        return self._pack(self._keys)

    def _step(self, tensordict: TensorDictBase) -> TensorDictBase:
        count = len(self.simulators)
        actions = {
            name: tensordict.get((name, "action")).reshape(count, -1).tolist()
            for name in self.groups
        }
        for index in range(count):
            self._advance(index, {name: own[index] for name, own in actions.items()})
        return self._pack(self._keys + [(name, "reward") for name in self.groups])

    def render(self, mode: str = "rgb_array") -> Any:
        """The first simulator's picture."""
        return self.simulators[0].render()

    def close(self, *, raise_if_closed: bool = True) -> None:
        """Close every simulator."""
        for simulator in self.simulators:
            simulator.close()
        super().close(raise_if_closed=raise_if_closed)
