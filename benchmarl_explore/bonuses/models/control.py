"""Tells the features that actions can change from noise and clocks."""

import torch
from torch import Tensor, nn

from benchmarl_explore.data.transitions import Team, Transitions

EVIDENCE = 5.0  # In standard errors. Chance reaches it about once in two million tests.
CHANGES = 2000


class ControlTest(nn.Module):
    """A running test, for each feature, of whether its next value depends on the actions.

    What a feature's own value predicts is removed first, by a straight line, because a policy
    that reacts to noise is correlated with it. What remains, and its square, are compared with
    each action of each agent. A feature is *idle* once it has changed 2,000 times without such
    a link, so a door or a box that seldom moves gets the benefit of the doubt.
    """

    changes: Tensor
    sums: Tensor

    def __init__(self, team: Team) -> None:
        super().__init__()
        self.actions = team.actions
        features, choices = len(team.features), team.n_agents * team.actions.size
        self.register_buffer("changes", torch.zeros(features, dtype=torch.long))
        # Each link's covariance, and the variance of that estimate.
        self.register_buffer("sums", torch.zeros(2, choices, 2 * features))

    @torch.no_grad()
    def update(self, batch: Transitions) -> None:
        """Take freshly collected transitions into account."""
        change = batch.next_state - batch.state
        self.changes += (change != 0).sum(0)
        value, change = _centred(batch.state), _centred(change)
        slope = (value * change).sum(0) / value.square().sum(0).clamp(min=1e-30)
        rest = change - slope * value
        spread = rest.square().mean(0).sqrt()
        # Dividing keeps the sums free of units. A clock leaves only rounding error.
        rounding = torch.finfo(rest.dtype).eps * batch.next_state.abs().amax(0)
        rest = torch.where(spread > rounding, rest / spread, 0)
        outcome = torch.cat([rest, _centred(rest.square())], 1)
        choice = _centred(self.actions.embed(batch.action).flatten(1))
        self.sums[0].addmm_(choice.T, outcome)
        self.sums[1].addmm_(choice.square().T, outcome.square())

    @property
    def evidence(self) -> Tensor:
        """Each feature's strongest link with an action, in standard errors."""
        covariance, variance = self.sums
        return (covariance.abs() / (variance.sqrt() + 1)).view(-1, len(self.changes)).amax(0)

    @property
    def idle(self) -> Tensor:
        """The features that change often and ignore the actions."""
        return (self.changes >= CHANGES) & (self.evidence < EVIDENCE)


def _centred(values: Tensor) -> Tensor:
    return values - values.mean(0)
