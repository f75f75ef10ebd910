"""Which episodes deserve to be kept, judged from their rewards alone."""

from typing import Any

import torch
from torch import Tensor

from benchmarl_explore.functional.returns import episode_sums

HISTORY = 500
RARE = 0.9
DENSE = 0.9


class EpisodeJudge:
    """Follows each environment's episode, and picks the unusually good ones.

    An episode's score is the sum of its positive rewards, so that progress bought with
    penalties ranks above doing nothing; without any, it is the return. An episode is picked if
    it beats 90% of the recent ones, or equals the best positive score so far. ``shortfall`` is
    how far recent episodes are from that best score, from zero to one.

    ``paid_episodes`` counts those that gave the learner something to go on: a positive return,
    or a reward that changes at nearly every step, even if it is only a cost.
    """

    def __init__(self, n_envs: int, device: torch.device) -> None:
        self.sums = torch.zeros(2, n_envs, device=device)
        self.recent = torch.zeros(0, device=device)
        self.record = 0.0
        self.shortfall = 1.0
        self.largest_return = 0.0
        self.paid_episodes = 0

    def __call__(self, reward: Tensor, first: Tensor, done: Tensor) -> Tensor:
        """Which steps end a picked episode. Everything is ``[environments, steps]``."""
        sums = episode_sums(torch.stack([reward, reward.clamp(min=0)]), first, self.sums)
        self.sums = sums[..., -1].clone()
        total, gain = sums
        self.largest_return = max(self.largest_return, float(total.abs().max()))
        if not done.any():
            return done
        score = torch.where(gain > 0, gain, total)
        dense = (reward.diff() != 0).float().mean() > DENSE
        self.paid_episodes += int(((total[done] > 0) | dense).sum())
        self.record = max(self.record, float(score[done].max()))
        self.recent = torch.cat([self.recent, score[done]])[-HISTORY:].clone()
        self.shortfall = 1 - float(self.recent.clamp(min=0).mean()) / (self.record or 1)
        rare = score > self.recent.quantile(RARE, interpolation="lower")
        return done & (rare | ((score >= self.record) & (score > 0)))

    def fade(self, half_life: int) -> float:
        """Starts at one, and halves with every ``half_life`` paying episodes."""
        return 0.5 ** (self.paid_episodes / half_life)

    def need(self) -> float:
        """How much exploring is called for, from one down to zero once success is reliable.

        It is ``shortfall``. While no reward has been positive, it is one if all recent returns
        are alike. If they differ the task gives a signal of its own, and it is the square of
        the mean's distance from the best, as a share of the worst's.
        """
        if self.record > 0 or not len(self.recent):
            return self.shortfall
        worst, best = map(float, self.recent.aminmax())
        alike = best - worst <= 1e-4 * abs(worst)  # Less than this is rounding error.
        return 1.0 if alike else ((best - float(self.recent.mean())) / (best - worst)) ** 2

    def state_dict(self) -> dict[str, Any]:
        """Everything that the judge has seen."""
        return dict(vars(self))

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take the state of :meth:`state_dict`."""
        device = self.sums.device
        for name in list(vars(self)):
            value = state[name]
            setattr(self, name, value.to(device) if isinstance(value, Tensor) else value)
