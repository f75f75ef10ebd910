"""Translation between an environment's TensorDicts and the learner's rows."""

import math
from collections.abc import Sequence

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor
from torchrl.data import Categorical, Composite

from benchmarl_explore.data.transitions import Team, Transitions
from benchmarl_explore.errors import UserError

# Columns of the memory that each agent carries from step to step. The recurrent state follows.
STEP, LAST_ACTION, HIDDEN = 0, 1, 2


class TeamLayout:
    """Reads one agent group's data.

    A *row* is what the team knows at one step: ``observation``, ``last_action`` (zero at the
    start, else the action plus one), ``step`` and, where the task has them, ``state`` and
    ``action_mask``. Without a global state, the group's observations stand in for it.

    Args:
        group: the name of the group.
        observation_spec: the task's, as are the next three.
        feature_names: a name for each entry of the state, or None to number them. An entry
            named None is hidden from bonuses.
    """

    def __init__(
        self,
        group: str,
        observation_spec: Composite,
        action_spec: Composite,
        state_spec: Composite | None,
        action_mask_spec: Composite | None,
        feature_names: Sequence[str | None] | None = None,
    ) -> None:
        action = action_spec[group, "action"]
        self.n_agents = action.shape[0]
        if type(action) is not Categorical or action.shape.numel() != self.n_agents:
            raise UserError(
                f"Each agent of group '{group}' needs one categorical action, but its action "
                f"space is {type(action).__name__} of shape {tuple(action.shape)}."
            )
        self.group = group
        self.n_actions = int(action.space.n)
        self.action_shape = tuple(action.shape)
        self.observation_shapes = {
            key: tuple(spec.shape[1:]) for key, spec in observation_spec[group].items(True, True)
        }
        self.observation_size = sum(map(math.prod, self.observation_shapes.values()))
        self.masked = action_mask_spec is not None and group in action_mask_spec.keys()
        self.memory_key = (group, "memory")
        self.explorer_key = (group, "explorer_memory")
        if state_spec is None:
            self.state_key = None
            self.state_size = self.n_agents * self.observation_size
            numbered = [
                f"{group}_{agent}_obs_{index}"
                for agent in range(self.n_agents)
                for index in range(self.observation_size)
            ]
        else:
            ((self.state_key, spec),) = state_spec.items(True, True)
            self.state_size = spec.shape.numel()
            numbered = [f"state_{index}" for index in range(self.state_size)]
        names = numbered if feature_names is None else feature_names
        if len(names) != self.state_size:
            raise UserError(
                f"The task names {len(names)} features of a state of {self.state_size}."
            )
        shown = {index: name for index, name in enumerate(names) if name is not None}
        self._shown = slice(None) if len(shown) == len(names) else torch.tensor(list(shown))
        self.team = Team(self.n_agents, self.n_actions, list(shown.values()))

    def read_observation(self, data: TensorDictBase) -> Tensor:
        """Every observation leaf side by side, ``[*batch, agents, size]``."""
        agents = data.get(self.group)
        shape = (*data.batch_size, self.n_agents, -1)
        parts = [agents.get(key).reshape(shape).float() for key in self.observation_shapes]
        return parts[0] if len(parts) == 1 else torch.cat(parts, -1)

    def read_state(self, data: TensorDictBase) -> Tensor:
        """The global state or its stand-in, ``[*batch, size]``."""
        state = self.read_observation(data) if self.state_key is None else data.get(self.state_key)
        return state.reshape(*data.batch_size, -1).float()

    def read_mask(self, data: TensorDictBase) -> Tensor | None:
        """The legal actions, ``[*batch, agents, actions]``, if the task restricts them."""
        return data.get((self.group, "action_mask")).bool() if self.masked else None

    def read_rows(self, batch: TensorDictBase) -> TensorDictBase:
        """Collected steps as rows with their outcome, and the rows they reach under ``next``."""
        after = batch.get("next")
        memory = batch.get(self.memory_key)
        step = memory[..., 0, STEP].long()
        action = batch.get((self.group, "action")).reshape(*batch.shape, self.n_agents).long()
        rows = self._rows(batch, step, memory[..., LAST_ACTION].long())
        rows["next"] = self._rows(after, step + 1, action + 1)
        reward = after.get((self.group, "reward"), None)
        reward = after.get("reward") if reward is None else reward
        rows["action"] = action
        rows["reward"] = reward.reshape(*batch.shape, -1).float().mean(-1)
        for flag in ("terminated", "done"):
            rows[flag] = after.get(flag).reshape(batch.shape)
        return rows

    def _rows(self, data: TensorDictBase, step: Tensor, last_action: Tensor) -> TensorDictBase:
        rows = {
            "observation": self.read_observation(data),
            "step": step,
            "last_action": last_action,
        }
        if self.state_key is not None:
            rows["state"] = self.read_state(data)
        if (mask := self.read_mask(data)) is not None:
            rows["action_mask"] = mask
        return TensorDict(rows, data.batch_size)

    def state(self, rows: TensorDictBase) -> Tensor:
        """The state of ``rows``, ``[*rows, size]``."""
        return rows.get("observation").flatten(-2) if self.state_key is None else rows.get("state")

    def transitions(self, rows: TensorDictBase, next_rows: TensorDictBase) -> Transitions:
        """The steps from ``rows`` to ``next_rows``, flattened, as bonuses see them."""
        return self._transitions(rows, ..., self.state(rows), self.state(next_rows))

    def window_transitions(self, windows: TensorDictBase, steps: int) -> Transitions:
        """The first ``steps`` steps of each of ``[batch, length]`` rows, flattened."""
        state = self.state(windows)
        index = (slice(None), slice(steps))
        return self._transitions(windows, index, state[index], state[:, 1 : steps + 1])

    def _transitions(
        self, rows: TensorDictBase, index: object, state: Tensor, next_state: Tensor
    ) -> Transitions:
        action = rows.get("action")[index].flatten(0, -2)
        if self.masked:
            mask = rows.get("action_mask")[index].flatten(0, -3)
        else:
            mask = action.new_ones((), dtype=torch.bool).expand(*action.shape, self.n_actions)
        return Transitions(
            state[..., self._shown].flatten(0, -2),
            action,
            mask,
            rows.get("reward")[index].flatten(),
            next_state[..., self._shown].flatten(0, -2),
        )
