"""Scout's bonus: counts over the features that actions can change, and over pairs of them."""

from itertools import combinations

import torch
from torch import Tensor

from benchmarl_explore.bonuses.base import Bonus
from benchmarl_explore.bonuses.models.control import ControlTest, PredictionTest
from benchmarl_explore.bonuses.models.counts import SubspaceCounts
from benchmarl_explore.data.transitions import Team, Transitions
from benchmarl_explore.errors import require
from benchmarl_explore.functional.causal import count_bonus

HYSTERESIS = 2.0
NOISE_STEPS, NOISE_SHARE = 5000, 0.02  # The steps to wait, and the share that change a feature.


class FeatureNovelty(Bonus):
    """For each feature, ``1 / sqrt(visits)`` of its value and of the pairs that it is in.

    Features that ignore the actions or change at random score nothing. Pairs are counted among
    a few features only, so the cost is linear in the size of the state. They are ranked by causal
    weight, and higher if they change seldom, as a door does. Pair counts start again when the
    choice changes, so a feature needs twice another's rank to replace it.

    Args:
        team: the team's sizes.
        paired: the number of features among which pairs are counted.
        bins: the most cells along one feature.
        ignore_idle: false counts noise like any other feature.
    """

    reads = ("next_state",)
    paired: Tensor
    importance: Tensor
    active: Tensor

    def __init__(
        self, team: Team, paired: int = 12, bins: int = 32, ignore_idle: bool = True
    ) -> None:
        super().__init__(team)
        require(bins >= 3, "bins", bins, "at least 3")
        require(0 <= paired <= 64, "paired", paired, "between 0 and 64")
        size = len(team.features)
        count = min(paired, size)
        self.ignore_idle = ignore_idle
        self.control = ControlTest(team)
        self.prediction = PredictionTest(team)
        self.singles = SubspaceCounts([[index] for index in range(size)], size, bins)
        pairs = list(combinations(range(count), 2))
        self.pairs = SubspaceCounts(pairs, count, bins) if pairs else None
        self.register_buffer("paired", torch.arange(count))
        self.register_buffer("importance", torch.ones(size))
        self.register_buffer("active", torch.ones(size))

    def focus(self, weights: Tensor) -> None:
        """Let the weights choose the features that are paired."""
        self.importance.copy_(weights / weights.mean())

    def observe(self, batch: Transitions) -> None:
        """Test the features, choose those to pair, and count the states reached."""
        self.control.update(batch)
        self.prediction.update(batch)
        if self.ignore_idle:
            self.active.copy_(~(self.control.idle | self.prediction.random))
        self.singles.update(batch.next_state)
        if self.pairs is not None:
            chosen = self._choose()
            if not chosen.equal(self.paired):
                self.paired.copy_(chosen)
                self.pairs.forget()
            self.pairs.update(batch.next_state[:, chosen])

    def _choose(self) -> Tensor:
        changes = self.control.changes
        rank = (self.importance + 1e-3) * (1 + changes) ** -0.25
        rank = torch.where(changes > 0, rank, 1e-9)
        rank = torch.where(self.active > 0, rank, 1e-12)
        rank[self.paired] *= HYSTERESIS
        return rank.argsort(descending=True, stable=True)[: len(self.paired)].sort().values

    def score(self, batch: Transitions) -> Tensor:
        """``[batch, features]``."""
        score = self.singles(batch.next_state, count_bonus(self.singles.visits))
        if self.pairs is not None:
            joint = self.pairs(batch.next_state[:, self.paired], count_bonus(self.pairs.visits))
            members = self.paired[self.pairs.members]
            joint *= self.active[members].prod(1) / 2
            halves = torch.nn.functional.one_hot(self.pairs.members).sum(1).float()
            score.index_add_(1, self.paired, joint @ halves)
        return score.mul_(self.active)

    def noisy_features(self) -> Tensor:
        """The ignored features that keep changing.

        A mistake costs the networks more than it does the bonus. So this asks for more evidence,
        and spares rare events, whose link with the actions is slow to show.
        """
        steps = self.singles.visits.sum() / len(self.active)
        busy = self.control.changes >= NOISE_SHARE * steps
        return (steps >= NOISE_STEPS) & busy & (self.active == 0)

    def metrics(self) -> dict[str, float]:
        """How many features are ignored."""
        return {"idle_features": float((1 - self.active).sum())}
