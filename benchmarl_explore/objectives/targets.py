"""Moves target networks towards the online ones."""

from collections.abc import Sequence

import torch
from torch import Tensor


class TargetUpdater:
    """Every ``interval`` steps, moves each target a share ``tau`` of the way.

    Args:
        pairs: target tensors with their online ones.
        tau: one for a hard update.
        interval: one for a soft update.
    """

    def __init__(self, pairs: Sequence[tuple[Tensor, Tensor]], tau: float, interval: int) -> None:
        self.follow(pairs)
        self.tau = tau
        self.interval = interval
        self.counter = 0

    def follow(self, pairs: Sequence[tuple[Tensor, Tensor]]) -> None:
        """Act on these tensors from now on."""
        self.targets = [target for target, _ in pairs]
        self.sources = [source for _, source in pairs]

    @torch.no_grad()
    def step(self) -> None:
        """Call after each optimiser step."""
        self.counter = (self.counter + 1) % self.interval
        if self.counter == 0:
            torch._foreach_lerp_(self.targets, self.sources, self.tau)
