"""Scout's bonus: counts over the features that actions can change, and over pairs of them."""

from itertools import combinations

import torch
from torch import Tensor

from benchmarl_explore.bonuses.base import Bonus
from benchmarl_explore.data.transitions import Team, Transitions
from benchmarl_explore.errors import require
from benchmarl_explore.functional.causal import count_bonus
from benchmarl_explore.modules.control import ControlTest
from benchmarl_explore.modules.counts import SubspaceCounts

LOYALTY = 2.0


class FeatureNovelty(Bonus):
    """For each feature, ``1 / sqrt(visits)`` of its value and of the pairs that it is in.

    Features that ignore the actions score nothing. Pairs are counted among a few *seated*
    features, so the cost is linear in the size of the state. A feature that has changed claims
    a seat by its causal weight, and more strongly if it changes seldom, as a door does. Pair
    counts start again when a seat changes hands, so it takes twice the holder's claim to win one.

    Args:
        team: the team's sizes.
        paired: the number of seats.
        bins: the most cells along one feature.
        ignore_idle: false counts noise like any other feature.
    """

    seated: Tensor
    importance: Tensor
    active: Tensor

    def __init__(
        self, team: Team, paired: int = 12, bins: int = 32, ignore_idle: bool = True
    ) -> None:
        super().__init__(team)
        require(bins >= 3, "bins", bins, "at least 3")
        require(0 <= paired <= 64, "paired", paired, "between 0 and 64")
        size = len(team.features)
        seats = min(paired, size)
        self.ignore_idle = ignore_idle
        self.control = ControlTest(team)
        self.singles = SubspaceCounts([[index] for index in range(size)], size, bins)
        pairs = list(combinations(range(seats), 2))
        self.pairs = SubspaceCounts(pairs, seats, bins) if pairs else None
        self.register_buffer("seated", torch.arange(seats))
        self.register_buffer("importance", torch.ones(size))
        self.register_buffer("active", torch.ones(size))

    def focus(self, weights: Tensor) -> None:
        """Let the weights choose the features that are paired."""
        self.importance.copy_(weights / weights.mean())

    def observe(self, batch: Transitions) -> None:
        """Test the features, seat them, and count the states reached."""
        self.control.update(batch)
        if self.ignore_idle:
            self.active.copy_(~self.control.idle)
        self.singles.update(batch.next_state)
        if self.pairs is not None:
            seated = self._choose()
            if not seated.equal(self.seated):
                self.seated.copy_(seated)
                self.pairs.forget()
            self.pairs.update(batch.next_state[:, seated])

    def _choose(self) -> Tensor:
        changes = self.control.changes
        claim = (self.importance + 1e-3) * (1 + changes) ** -0.25
        claim = torch.where(changes > 0, claim, 1e-9)
        claim = torch.where(self.active > 0, claim, 1e-12)
        claim[self.seated] *= LOYALTY
        return claim.argsort(descending=True, stable=True)[: len(self.seated)].sort().values

    def score(self, batch: Transitions) -> Tensor:
        """``[batch, features]``."""
        score = self.singles(batch.next_state, count_bonus(self.singles.visits))
        if self.pairs is not None:
            joint = self.pairs(batch.next_state[:, self.seated], count_bonus(self.pairs.visits))
            members = self.seated[self.pairs.members]
            joint *= self.active[members].prod(1) / 2
            halves = torch.nn.functional.one_hot(self.pairs.members).sum(1).float()
            score.index_add_(1, self.seated, joint @ halves)
        return score.mul_(self.active)

    def metrics(self) -> dict[str, float]:
        """How many features are ignored."""
        return {"idle_features": float((1 - self.active).sum())}
