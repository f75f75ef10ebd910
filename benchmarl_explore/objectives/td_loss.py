"""The temporal-difference loss of value decomposition, as a function of tensors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from benchmarl_explore.bonuses import LearnerOutputs
from benchmarl_explore.functional import actions, returns
from benchmarl_explore.networks.agents import Agents
from benchmarl_explore.networks.mixers import Mixer

Penalty = Callable[[LearnerOutputs, Tensor | None], Tensor]


class TDBatch(NamedTuple):
    """A batch with everything worked out that does not depend on the networks' weights.

    Each tensor starts with ``[windows, steps]``. An n-step return is one long step. In a
    sequence, ``inputs`` and ``first`` also cover the row that the last step reached, and
    ``next_inputs`` is empty.
    """

    inputs: tuple[Tensor, ...]
    next_inputs: tuple[Tensor, ...]
    first: Tensor
    """Whether the row starts an episode."""
    state: Tensor
    next_state: Tensor
    mask: Tensor | None
    next_mask: Tensor | None
    action: Tensor
    reward: Tensor
    """``[windows, steps, 1 or agents]``"""
    discount: Tensor
    valid: Tensor
    weight: Tensor
    """Each step's importance. It is zero where the step is not valid."""
    ceiling: Tensor
    """The highest value that a return may bootstrap from, ``[windows, 1, 1]``."""
    penalty_inputs: tuple[Tensor | None, ...] = ()

    def weighted_mean(self, losses: Tensor) -> Tensor:
        """One loss from ``[windows, steps]``."""
        return (losses * self.weight).sum() / self.valid.sum()

    def window_means(self, errors: Tensor) -> Tensor:
        """``[windows]`` from the valid steps of ``[windows, steps]``."""
        return (errors * self.valid).sum(1) / self.valid.sum(1)


class TeamNetwork(nn.Module):
    """The agents and their mixer: all that one learner trains."""

    def __init__(self, agents: Agents, mixer: Mixer) -> None:
        super().__init__()
        self.agents = agents
        self.mixer = mixer

    def mix(self, values: Tensor, action: Tensor, mask: Tensor | None, state: Tensor) -> Tensor:
        """The mixer along ``[windows, steps]``. The result has one more dimension."""
        flat = (None if x is None else x.flatten(0, 1) for x in (values, action, mask, state))
        return self.mixer(*flat).view(*action.shape[:2], -1)

    def values(self, batch: TDBatch) -> tuple[Tensor, Tensor | None, Tensor | None]:
        """The values at each step, those after it if this pass gives them, and any penalty."""
        values, penalty = self.agents.values(self.agents.features(batch.inputs, batch.first))
        if batch.next_inputs:
            return values, None, penalty
        return values[:, :-1], values[:, 1:].detach(), None if penalty is None else penalty[:, :-1]

    @torch.no_grad()
    def next_values(self, batch: TDBatch) -> Tensor:
        """The agents' values after each step. A recurrent agent has seen the whole sequence."""
        if batch.next_inputs:
            return self.agents(batch.next_inputs, batch.first)
        return self.agents(batch.inputs, batch.first)[:, 1:]


@torch.no_grad()
def td_targets(
    target: TeamNetwork, batch: TDBatch, chooser: Tensor | None, td_lambda: float
) -> Tensor:
    """TD(lambda) returns that bootstrap from ``target``, ``[windows, steps, 1 or agents]``.

    Args:
        target: the target network.
        batch: the transitions.
        chooser: the values that choose the next action (double Q). None takes the target's.
        td_lambda: lambda. It has no effect on windows of one step.
    """
    values = target.next_values(batch)
    best = actions.greedy(values if chooser is None else chooser, batch.next_mask)
    next_value = target.mix(values, best, batch.next_mask, batch.next_state).minimum(batch.ceiling)
    reward, outputs = batch.reward, next_value.shape[-1]
    if outputs == 1:
        reward = reward.mean(-1, keepdim=True)
    else:
        reward = reward.repeat_interleave(outputs // reward.shape[-1], -1)
    return returns.lambda_returns(reward, batch.discount, next_value, batch.valid, td_lambda)


def td_loss(
    outputs: LearnerOutputs,
    targets: Tensor,
    batch: TDBatch,
    penalties: Sequence[Penalty] = (),
    heads: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean squared TD error plus the penalties, and each window's mean absolute error.

    ``heads`` is the penalty of the agents' added heads, ``[windows, steps]``.
    """
    errors = outputs.team_value - targets
    losses = errors.square().mean(-1)
    losses = losses if heads is None else losses + heads
    flat = LearnerOutputs(*(field.flatten(0, 1) for field in outputs)) if penalties else outputs
    for penalty, inputs in zip(penalties, batch.penalty_inputs, strict=True):
        term = penalty(flat, None if inputs is None else inputs.flatten(0, 1))
        losses = losses + term.view(losses.shape)
    return batch.weighted_mean(losses), batch.window_means(errors.detach().abs().mean(-1))
