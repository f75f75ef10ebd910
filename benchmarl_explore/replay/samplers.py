"""Rules for choosing the rows at which training windows start."""

import torch
from torch import Tensor

from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.errors import require, require_not_negative, require_positive, require_share
from benchmarl_explore.replay.storage import Storage
from benchmarl_explore.schedules import RewardedEpisodes

RANK_EXPONENT = 0.8
NEGLIGIBLE = 0.015


class Pool:
    """The rows at which a window may start, with a uniform or prioritised draw among them.

    Args:
        storage: the table. ``storage.fields[NAME][starts]`` reads those rows.
        starts: their indices, ``[rows]``.
        whole_episodes: whether they are only the first rows of episodes.
        chance: in proportion to which each is drawn, ``[rows]``, or None for uniform.
        correction: the exponent of the importance weights, beta of prioritised replay.
    """

    def __init__(
        self,
        storage: Storage,
        starts: Tensor,
        whole_episodes: bool,
        chance: Tensor | None = None,
        correction: float = 0.0,
    ) -> None:
        self.storage = storage
        self.starts = starts
        self.whole_episodes = whole_episodes
        self.chance = chance
        self.correction = correction
        if chance is not None:
            self._cumulative = chance.cumsum(0)

    def draw(self, shape: torch.Size) -> tuple[Tensor, Tensor]:
        """Start rows for ``[batches, windows]``, and their importance weights."""
        device = self.starts.device
        if self.chance is None:
            drawn = torch.randint(len(self.starts), shape, device=device)
            return self.starts[drawn], torch.ones(shape, device=device)
        point = torch.rand(shape, device=device, dtype=torch.float64) * self._cumulative[-1]
        drawn = torch.searchsorted(self._cumulative, point)
        chance = self.chance[drawn]
        weight = (chance.amin(1, keepdim=True) / chance) ** self.correction
        return self.starts[drawn], weight.float()


class Sampler:
    """Draws as the pool does. Subclasses write :meth:`draw`, and may ask to see the bonus."""

    def candidates(self, stats: TrainingStats) -> int:
        """How many stored steps to score for :meth:`rank`, after each collected batch."""
        return 0

    def rank(self, index: Tensor, bonus: Tensor) -> None:
        """Receives those steps' table indices and their intrinsic rewards, each ``[count]``."""

    def draw(self, pool: Pool, shape: torch.Size, stats: TrainingStats) -> tuple[Tensor, Tensor]:
        """Start rows for ``[batches, windows]``, and their importance weights."""
        return pool.draw(shape)


class FrontierSampler(Sampler):
    """Starts some windows just before a stored step, chosen by the rank of its bonus.

    A newly found room is a few rows in the whole replay, and uniform batches would hardly ever
    teach the way back to it. Recurrent agents get the whole episode of such a step.

    Args:
        share: of the windows, unless there is a reward that the exploiter has yet to learn.
        half_life: the episodes of positive return that halve it, or None. Choosing windows by
            where they lead biases values in a random task, so it must not last for an exploiter.
        candidates: the stored steps that are ranked after each collected batch.
        lead: a window starts up to so many steps before the ranked one.
    """

    def __init__(
        self, share: float = 0.5, half_life: int | None = 50, candidates: int = 8192, lead: int = 10
    ) -> None:
        self.share, self.half_life, self.lead = share, half_life, lead
        self.n_candidates = candidates
        require_share(self, "algorithm.frontier", "share")
        if half_life is not None:
            require_positive(self, "algorithm.frontier", "half_life")
        require(candidates > 0, "algorithm.frontier.candidates", candidates, "positive")
        require_not_negative(self, "algorithm.frontier", "lead")
        self._ranked: Tensor | None = None

    def current_share(self, stats: TrainingStats) -> float:
        """The share of windows that lead to the frontier."""
        share = self.share * (1 - stats.unlearnt)
        if self.half_life is not None:
            share *= RewardedEpisodes(self.half_life)(stats)
        return share if share >= NEGLIGIBLE else 0.0

    def candidates(self, stats: TrainingStats) -> int:
        """See :meth:`Sampler.candidates`."""
        return self.n_candidates if self.current_share(stats) else 0

    def rank(self, index: Tensor, bonus: Tensor) -> None:
        """See :meth:`Sampler.rank`."""
        self._ranked = index[bonus.argsort(descending=True)]

    def draw(self, pool: Pool, shape: torch.Size, stats: TrainingStats) -> tuple[Tensor, Tensor]:
        """See :meth:`Sampler.draw`."""
        start, weight = pool.draw(shape)
        if self._ranked is None or not (share := self.current_share(stats)):
            return start, weight
        storage, device = pool.storage, start.device
        chance = torch.arange(1.0, len(self._ranked) + 1, device=device) ** -RANK_EXPONENT
        novel = self._ranked[torch.multinomial(chance, shape.numel(), True)].view(shape)
        back = storage.fields["step"][novel]
        if not pool.whole_episodes:
            back = back.minimum(torch.randint_like(back, self.lead + 1))
        ring, place, to_head = storage.locate(novel)
        earlier = storage.index(ring, place - back)
        intact = (back + to_head < storage.size[ring]) & storage.fields["valid"][earlier]
        used = intact & (torch.rand(shape, device=device) < share)
        return earlier.where(used, start), weight.masked_fill(used, 1)
