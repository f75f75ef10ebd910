"""What a bonus is told about a team and its experience."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from tensordict import NestedKey, TensorDictBase
from torch import Tensor


@dataclass(frozen=True)
class Team:
    """The sizes that a bonus needs.

    Args:
        n_agents: agents in the group.
        n_actions: actions of each agent.
        features: a name for each entry of the state that bonuses see.
    """

    n_agents: int
    n_actions: int
    features: Sequence[str]


class Transitions(NamedTuple):
    """A flat batch of team transitions, in the task's own units."""

    state: Tensor
    """``[batch, features]``"""
    action: Tensor
    """``[batch, agents]``, integers"""
    action_mask: Tensor
    """``[batch, agents, actions]``, true where legal"""
    reward: Tensor
    """``[batch]``"""
    next_state: Tensor
    """``[batch, features]``"""

    def select(self, rows: Tensor | slice) -> "Transitions":
        """Some rows of the batch."""
        return Transitions(*(field[rows] for field in self))


@dataclass(frozen=True)
class TransitionKeys:
    """Where a TensorDict holds each part of a transition. The mask may be absent."""

    state: NestedKey = "state"
    action: NestedKey = ("agents", "action")
    action_mask: NestedKey = ("agents", "action_mask")
    reward: NestedKey = ("next", "reward")
    next_state: NestedKey = ("next", "state")

    @property
    def required(self) -> list[NestedKey]:
        """The keys that must be present."""
        return [self.state, self.action, self.reward, self.next_state]

    def read(self, data: TensorDictBase, team: Team) -> Transitions:
        """Flatten ``data`` into transitions. Rewards given per agent are averaged."""
        rows = data.numel()
        action = data[self.action].reshape(rows, team.n_agents)
        shape = (rows, team.n_agents, team.n_actions)
        mask = data.get(self.action_mask, None)
        return Transitions(
            data[self.state].reshape(rows, len(team.features)).float(),
            action.long(),
            action.new_ones(shape, dtype=torch.bool)
            if mask is None
            else mask.reshape(shape).bool(),
            data[self.reward].reshape(rows, -1).float().mean(-1),
            data[self.next_state].reshape(rows, len(team.features)).float(),
        )
