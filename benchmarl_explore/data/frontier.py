"""A replay that dwells on the way to the most novel states."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from tensordict import TensorDictBase
from torch import Tensor

from benchmarl_explore.data.lanes import Lanes
from benchmarl_explore.data.replay import Sampling, TeamReplay

RANK_EXPONENT = 0.8
NEGLIGIBLE = 0.015


@dataclass
class Frontier:
    """How much of a batch is chosen by novelty.

    Args:
        share: of the windows, until the task pays.
        half_life: the paying episodes that halve it. Choosing windows by where they
            lead biases values in a random task, so it must not last.
        candidates: the stored steps that are ranked after each collected batch.
        lead: a window starts up to so many steps before the novel one.
    """

    share: float
    half_life: int
    candidates: int
    lead: int


class FrontierReplay(TeamReplay):
    """Draws some windows by the rank of their novelty, which is scored afresh for each round.

    A newly found room is a few rows in the whole replay, and uniform batches would hardly ever
    teach the way back to it. Recurrent agents get the whole episode of a novel step.

    Args:
        frontier: the settings.
        novelty: scores transitions given as ``[count, 2]`` rows.
    """

    def __init__(
        self,
        storage: Lanes,
        sampling: Sampling,
        frontier: Frontier,
        novelty: Callable[[TensorDictBase], Tensor],
    ) -> None:
        super().__init__(storage, sampling)
        self.frontier = frontier
        self.novelty = novelty
        self._ranked: Tensor | None = None

    def frontier_share(self) -> float:
        """The current share of windows."""
        share = self.frontier.share * self.judge.fade(self.frontier.half_life) * self.judge.need()
        return share if share >= NEGLIGIBLE else 0.0

    def _index_pools(self) -> None:
        super()._index_pools()
        self._ranked = None
        if self.frontier_share():
            steps = self.uniform_steps(self.frontier.candidates)
            scores = self.novelty(self.read_steps(steps)).to(steps.device)
            self._ranked = steps[scores.argsort(descending=True)]

    def _draw(self, pool: int, shape: torch.Size) -> tuple[Tensor, Tensor]:
        start, weight = super()._draw(pool, shape)
        if pool or self._ranked is None:
            return start, weight
        lanes, device = self.storage, self.storage.device
        chance = torch.arange(1.0, len(self._ranked) + 1, device=device) ** -RANK_EXPONENT
        novel = self._ranked[torch.multinomial(chance, shape.numel(), True)].view(shape)
        back = lanes.fields["step"][novel]
        if self.sampling.steps is not None:
            back = back.minimum(torch.randint_like(back, self.frontier.lead + 1))
        lane, place, room = lanes.rows_until_head(novel)
        earlier = lanes.index(lane, place - back)
        intact = (back + room < lanes.size[lane]) & lanes.fields["valid"][earlier]
        used = intact & (torch.rand(shape, device=device) < self.frontier_share())
        return earlier.where(used, start), weight.masked_fill(used, 1)
