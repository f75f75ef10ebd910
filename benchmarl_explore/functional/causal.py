"""TMAE's count bonus, causal effect and weights."""

import torch
from torch import Tensor


def count_bonus(visits: Tensor) -> Tensor:
    """``1 / sqrt(N)`` (TMAE, Eq. 4). An unvisited cell scores like a first visit."""
    return visits.clamp(min=1).float().rsqrt()


def average_causal_effect(intervened: Tensor, baseline: Tensor) -> Tensor:
    """The mean KL divergence that setting a subspace causes in the reward (TMAE, Eq. 1).

    Args:
        intervened: ``P(r | do(value))``, ``[values, classes]``.
        baseline: ``P(r)``, ``[classes]``.
    """
    # Rare rewards give divergences below the rounding error of float32. Adding q - p, which
    # sums to zero, keeps each term non-negative when the inputs do not sum to exactly one.
    p, q = intervened.double(), baseline.double().clamp(min=1e-30)
    return (torch.xlogy(p, p / q) + q - p).sum(-1).mean()


def causal_weights(effects: Tensor, floor: float) -> Tensor:
    """TMAE's Eq. 5, scaled to sum to one. Uniform while no subspace has any effect.

    Args:
        effects: ``[subspaces]``.
        floor: the share of the total weight that is spread evenly.
    """
    even = torch.full_like(effects, 1 / len(effects))
    total = effects.sum()
    return floor * even + (1 - floor) * torch.where(total > 0, effects / total, even)


def reward_classes(reward: Tensor, limit: int) -> Tensor:
    """A class for each of ``[rows]`` rewards, numbered from zero with none empty.

    Up to ``limit`` distinct rewards get a class each. More are put in ``limit`` equal bins.
    """
    values, classes = reward.unique(return_inverse=True)
    if len(values) <= limit:
        return classes
    bins = ((reward - values[0]) / (values[-1] - values[0]) * limit).long().clamp(max=limit - 1)
    return bins.unique(return_inverse=True)[1]
