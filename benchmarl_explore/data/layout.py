"""Translation between an environment's TensorDicts and the learner's rows."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Protocol

import torch
from tensordict import TensorDictBase
from torch import Tensor
from torchrl.data import Bounded, Categorical, Composite, TensorSpec

from benchmarl_explore.data.actions import ActionSpace, Continuous, Discrete, Factored
from benchmarl_explore.data.encoding import StateEncoding
from benchmarl_explore.data.transitions import Team, Transitions
from benchmarl_explore.errors import UserError


class Rows(Protocol):
    """Tensors by field name, all with the same leading dimensions."""

    def __getitem__(self, name: str, /) -> Tensor: ...


def action_space(
    spec: TensorSpec, group: str, factors: Sequence[int] | None = None, bins: int = 3
) -> ActionSpace:
    """One agent's space, from its group's spec and the ``factors`` of a joint discrete action."""
    if type(spec) is Categorical and spec.shape.numel() == spec.shape[0]:
        return Factored(factors) if factors else Discrete(int(spec.space.n))
    if isinstance(spec, Bounded) and spec.dtype.is_floating_point:
        low, high = (bound.reshape(spec.shape[0], -1) for bound in (spec.low, spec.high))
        if (high - low).isfinite().all() and (low == low[0]).all() and (high == high[0]).all():
            return Continuous(low[0].tolist(), high[0].tolist(), bins)
    raise UserError(
        f"The agents of group '{group}' need one categorical action each, or a box with the same "
        f"finite bounds, but their space is {type(spec).__name__} of shape {tuple(spec.shape)}."
    )


class TeamLayout:
    """Reads one agent group's data.

    A *row* is what the team knows at one step: its observations in their own shapes and dtypes,
    ``step``, ``last_action`` (zero at the start, else each choice plus one) and, where the task
    has them, ``state`` and ``action_mask``. Without a global state the observations stand in.

    Args:
        group: the name of the group.
        observation_spec: the task's, as are the next three.
        actions: one agent's action space. The default follows from ``action_spec``.
        feature_names: a name for each entry of the state, or None to number them. An entry
            named None is hidden from bonuses.
        max_state_features: see :class:`StateEncoding`.
    """

    def __init__(
        self,
        group: str,
        observation_spec: Composite,
        action_spec: Composite,
        state_spec: Composite | None,
        action_mask_spec: Composite | None,
        actions: ActionSpace | None = None,
        feature_names: Sequence[str | None] | None = None,
        max_state_features: int | None = None,
    ) -> None:
        self.group = group
        self.action_spec = action_spec[group, "action"]
        self.n_agents = self.action_spec.shape[0]
        self.actions = actions or action_space(self.action_spec, group)
        self.n_heads = self.n_agents * self.actions.heads
        self.observation_specs = dict(observation_spec[group].items(True, True))
        self.observation_shapes = [tuple(s.shape[1:]) for s in self.observation_specs.values()]
        self.observation_size = sum(map(math.prod, self.observation_shapes))
        count = len(self.observation_shapes)
        self.observation_fields = [f"observation_{i}" for i in range(count)]
        if count == 1:
            self.observation_fields = ["observation"]
        has_mask = action_mask_spec is not None and group in action_mask_spec.keys()
        self.reads_mask = has_mask and isinstance(self.actions, Discrete)
        self.masked = self.reads_mask or len(set(self.actions.head_sizes)) > 1
        self.memory_key = (group, "memory")
        self.explorer_key = (group, "explorer_memory")
        self.explored_key = (group, "explored")

        self.state_key, shapes, copies = None, self.observation_shapes, self.n_agents
        if state_spec is not None:
            ((self.state_key, spec),) = state_spec.items(True, True)
            shapes, copies = [tuple(spec.shape)], 1
        self.encoding = StateEncoding(shapes, copies, max_state_features)
        self.state_size = self.encoding.size
        self.stores_state = self.state_key is not None or self.encoding.shrinks
        names = self._numbered() if self.encoding.shrinks else feature_names or self._numbered()
        if len(names) != self.state_size:
            raise UserError(
                f"The task names {len(names)} features of a state of {self.state_size}."
            )
        shown = {index: name for index, name in enumerate(names) if name is not None}
        self._shown = slice(None) if len(shown) == len(names) else torch.tensor(list(shown))
        features = list(shown.values())
        self.team = Team(
            self.n_agents, self.actions.choices, features, self.observation_size, self.actions
        )

    def _numbered(self) -> list[str]:
        if self.stores_state:
            return [f"state_{index}" for index in range(self.state_size)]
        return [
            f"{self.group}_{agent}_obs_{index}"
            for agent in range(self.n_agents)
            for index in range(self.observation_size)
        ]

    def read_observation(self, data: TensorDictBase) -> list[Tensor]:
        """Each leaf of the observation, ``[*batch, agents, *shape]``."""
        agents = data.get(self.group)
        return [agents.get(key) for key in self.observation_specs]

    def read_state(self, data: TensorDictBase) -> Tensor:
        """The global state or its stand-in, ``[*batch, state_size]``."""
        parts = self.read_observation(data) if self.state_key is None else [data[self.state_key]]
        return self.encoding(parts, data.batch_size)

    def read_mask(self, data: TensorDictBase) -> Tensor | None:
        """The legal choices, ``[*batch, agents * heads, choices]``, or None if all are."""
        if self.reads_mask:
            return data.get((self.group, "action_mask")).bool()
        if not self.masked:
            return None
        device = self.read_observation(data)[0].device
        sizes = torch.tensor([*self.actions.head_sizes] * self.n_agents, device=device)
        legal = torch.arange(self.actions.choices, device=device) < sizes.unsqueeze(1)
        return legal.expand(*data.batch_size, -1, -1)

    def read_reward(self, after: TensorDictBase) -> Tensor:
        """The mean of the agents' rewards, ``[*batch]``."""
        reward = after.get((self.group, "reward"), None)
        reward = after.get("reward") if reward is None else reward
        return reward.reshape(*after.batch_size, -1).float().mean(-1)

    def split_memory(self, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The columns of ``[*, agents, size]``: the step, the last action, the recurrent state."""
        step, last_action, hidden = memory.tensor_split([1, 1 + self.actions.heads], -1)
        return step, last_action, hidden

    def read_rows(self, data: TensorDictBase) -> dict[str, Tensor]:
        """The fields of a row that the environment gives."""
        rows = dict(zip(self.observation_fields, self.read_observation(data), strict=True))
        if self.stores_state:
            rows["state"] = self.read_state(data)
        if (mask := self.read_mask(data)) is not None:
            rows["action_mask"] = mask
        return rows

    def read_steps(self, batch: TensorDictBase) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """``[environments, steps]`` rows with their outcome, and the rows that they reach."""
        after = batch.get("next")
        rows, next_rows = self.read_rows(batch), self.read_rows(after)
        for fields, data in ((rows, batch), (next_rows, after)):
            step, last_action, _ = self.split_memory(data.get(self.memory_key))
            fields["step"] = step[..., 0, 0].long()
            fields["last_action"] = last_action.flatten(-2).long()
        rows["action"] = next_rows["last_action"] - 1
        rows["reward"] = self.read_reward(after)
        rows["terminated"] = after.get("terminated").reshape(batch.shape)
        return rows, next_rows

    def observation(self, rows: Rows) -> list[Tensor]:
        """Each leaf of the observation, ``[*rows, agents, *shape]``."""
        return [rows[name] for name in self.observation_fields]

    def flatten(self, observation: Sequence[Tensor]) -> Tensor:
        """The leaves side by side, ``[*, agents, observation_size]``."""
        parts = [
            leaf.flatten(-len(shape)) if shape else leaf.unsqueeze(-1)
            for leaf, shape in zip(observation, self.observation_shapes, strict=True)
        ]
        return parts[0] if len(parts) == 1 else torch.cat(parts, -1)

    def state(self, rows: Rows) -> Tensor:
        """``[*rows, state_size]``."""
        if self.stores_state:
            return rows["state"]
        return self.flatten(self.observation(rows)).flatten(-2).float()

    def transitions(self, rows: Rows, next_rows: Rows, fields: Collection[str]) -> Transitions:
        """The named ``fields`` of the steps from ``[batch]`` rows to ``next_rows``."""
        readers: dict[str, Callable[[Rows], Tensor]] = {
            "state": lambda some: self.state(some)[..., self._shown],
            "observation": lambda some: self.flatten(self.observation(some)).float(),
            "action": lambda some: self.actions.decode(
                some["action"].unflatten(-1, (self.n_agents, -1))
            ),
        }
        found = {}
        for field in fields:
            name = field.removeprefix("next_")
            source = rows if name == field else next_rows
            if name != "action_mask" or self.reads_mask:
                found[field] = readers[name](source) if name in readers else source[name]
            elif isinstance(self.actions, Discrete):
                legal = (step := rows["step"]).new_ones((), dtype=torch.bool)
                found[field] = legal.expand(len(step), self.n_agents, self.actions.choices)
        return Transitions(**found)
