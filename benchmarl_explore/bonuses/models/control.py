"""Running tests that tell the features worth exploring from noise and clocks."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from benchmarl_explore.data.transitions import Team, Transitions

EVIDENCE = 5.0  # In standard errors. Chance reaches it about once in two million tests.
CHANGES = 2000
DELAY = 10  # Steps.
EXPLAINED = 0.05  # R squared. Over so many changes, chance explains under half of that:
DRAWS = 500
BLOCK = 256  # The features that are worked on together, so that they stay in the cache.


class ControlTest(nn.Module):
    """A running test, for each feature, of whether its next value depends on the actions.

    What a feature's own value predicts is removed first, by a straight line, because a policy
    that reacts to noise is correlated with it. What remains, and its square, are compared with
    each action of each agent, and with how often it was taken in the ten steps before. A feature
    is *idle* once it has changed 2,000 times without such a link, so a door or a box that seldom
    moves gets the benefit of the doubt.
    """

    changes: Tensor
    sums: Tensor
    delayed_sums: Tensor

    def __init__(self, team: Team) -> None:
        super().__init__()
        self.actions = team.actions
        features, choices = len(team.features), team.n_agents * team.actions.size
        self.register_buffer("changes", torch.zeros(features, dtype=torch.long))
        # Each link's covariance, and the variance of that estimate.
        for name in ("sums", "delayed_sums"):
            self.register_buffer(name, torch.zeros(2, choices, 2 * features))

    @torch.no_grad()
    def update(self, batch: Transitions) -> None:
        """Take freshly collected transitions into account, each environment's in order."""
        choice = _centred(self.actions.embed(batch.action).flatten(1))
        # A sum that reaches into another episode only adds noise.
        totals = nn.functional.pad(choice, (0, 0, DELAY + 1, 0)).cumsum(0)
        causes = (self.sums, choice), (self.delayed_sums, totals[DELAY:-1] - totals[: len(choice)])
        for block, state, next_state in _blocks(batch):
            change = next_state - state
            self.changes[block] += (change != 0).sum(0)
            value, change = _centred(state), _centred(change)
            slope = (value * change).sum(0) / value.square().sum(0).clamp(min=1e-30)
            rest = change - slope * value
            spread = rest.square().mean(0).sqrt()
            # Dividing keeps the sums free of units. A clock leaves only rounding error.
            rounding = torch.finfo(rest.dtype).eps * next_state.abs().amax(0)
            rest = torch.where(spread > rounding, rest / spread, 0)
            outcome = torch.cat([rest, _centred(rest.square())], 1)
            squares = outcome.square()
            for sums, cause in causes:
                added = torch.stack([cause.T @ outcome, cause.square().T @ squares])
                sums.unflatten(2, (2, -1))[..., block] += added.unflatten(2, (2, -1))

    @property
    def evidence(self) -> Tensor:
        """Each feature's strongest link with an action, in standard errors."""
        covariance, variance = torch.cat([self.sums, self.delayed_sums], 1)
        return (covariance.abs() / (variance.sqrt() + 1)).view(-1, len(self.changes)).amax(0)

    @property
    def idle(self) -> Tensor:
        """The features that change often and ignore the actions."""
        return (self.changes >= CHANGES) & (self.evidence < EVIDENCE)


class PredictionTest(nn.Module):
    """A running test, for each feature, of whether the values that it changes to can be predicted.

    A screen that an action redraws at random passes :class:`ControlTest`. Here a feature is
    *random* once, over 500 changes, neither its old value nor any one action explains 5% of the
    variance of its new one.
    """

    sums: Tensor

    def __init__(self, team: Team) -> None:
        super().__init__()
        self.actions = team.actions
        predictors = 1 + team.n_agents * team.actions.size
        # Each predictor's covariance with the new value, its variance, and that value's.
        self.register_buffer("sums", torch.zeros(3, predictors, len(team.features)))

    @torch.no_grad()
    def update(self, batch: Transitions) -> None:
        """Take freshly collected transitions into account."""
        choice = self.actions.embed(batch.action).flatten(1).T
        for block, old, new in _blocks(batch):
            changed = (new != old).float()
            count = changed.sum(0).clamp(min=1)
            # From one of its new values, a feature that always changes to that is exactly zero.
            origin = new.where(new != old, -torch.inf).amax(0).nan_to_num(neginf=0)
            old, new = ((values - origin) * changed for values in (old, new))
            old, new = ((values - values.sum(0) / count) * changed for values in (old, new))
            spread = (new.square().sum(0) / count).sqrt()
            old, new = (torch.where(spread > 0, values / spread, 0) for values in (old, new))
            choice_variance = choice.square() @ changed - (choice @ changed).square() / count
            covariance, predictor_variance, variance = self.sums[..., block]
            covariance += torch.cat([(old * new).sum(0, keepdim=True), choice @ new])
            predictor_variance += torch.cat([old.square().sum(0, keepdim=True), choice_variance])
            variance += new.square().sum(0)

    @property
    def random(self) -> Tensor:
        """The features that change often, to values that nothing predicts."""
        covariance, predictor_variance, variance = self.sums
        explained = covariance.square() / (predictor_variance.abs() * variance + 1)
        return (variance[0] >= DRAWS) & (explained.amax(0) < EXPLAINED)


def _blocks(batch: Transitions) -> Iterator[tuple[slice, Tensor, Tensor]]:
    for start in range(0, batch.state.shape[1], BLOCK):
        block = slice(start, start + BLOCK)
        yield block, batch.state[:, block], batch.next_state[:, block]


def _centred(values: Tensor) -> Tensor:
    return values - values.mean(0)
