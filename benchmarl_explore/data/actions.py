"""One agent's action space, as bonuses and the Q-learner need it."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import one_hot
from torch.quasirandom import SobolEngine

from benchmarl_explore.functional import actions

ALTERNATIVES = 8


class ActionSpace:
    """Actions are the environment's: ``[*]`` integers, or ``[*, dimensions]`` floats.

    A Q-learner sees an action as one choice for each of its ``heads``.

    Attributes:
        size: the entries of an embedded action.
        head_sizes: the number of choices of each head.
    """

    size: int
    head_sizes: Sequence[int]

    @property
    def heads(self) -> int:
        """The choices that make up one action."""
        return len(self.head_sizes)

    @property
    def choices(self) -> int:
        """The choices of the largest head."""
        return max(self.head_sizes)

    def embed(self, action: Tensor) -> Tensor:
        """Actions as input to a network, ``[*, size]``."""
        raise NotImplementedError

    def decode(self, choice: Tensor) -> Tensor:
        """The actions that ``[*, heads]`` choices stand for."""
        raise NotImplementedError

    def _from_unit(self, points: Tensor) -> Tensor:
        """The actions at ``[*, heads]`` points of the unit cube."""
        return self.decode((points * points.new_tensor(self.head_sizes)).long())

    def sample(self, action: Tensor, mask: Tensor | None) -> Tensor:
        """Uniform legal actions in the place of ``[batch, agents, *]`` others."""
        return self._from_unit(torch.rand(*action.shape[:2], self.heads, device=action.device))

    def alternatives(self, action: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """What each agent might have done: here, its action and a fixed, even sample of others.

        Returns:
            The alternatives ``[batch, agents, count, *]``, which of them are legal
            ``[batch, agents, count]``, and the index of the one taken ``[batch, agents]``.
        """
        points = SobolEngine(self.heads, scramble=True, seed=0).draw(ALTERNATIVES)
        others = self._from_unit(points.to(action.device))
        others = others.expand(*action.shape[:2], *others.shape)
        options = torch.cat([action.unsqueeze(2), others], 2)
        legal = options.new_ones(options.shape[:3], dtype=torch.bool)
        return options, legal, legal.new_zeros(legal.shape[:2], dtype=torch.long)


class Discrete(ActionSpace):
    """One of ``n`` actions, some of which a mask may forbid."""

    def __init__(self, n: int) -> None:
        self.size = n
        self.head_sizes = [n]

    def embed(self, action: Tensor) -> Tensor:
        """One-hot."""
        return one_hot(action, self.size).float()

    def decode(self, choice: Tensor) -> Tensor:
        """The choice is the action."""
        return choice.squeeze(-1)

    def sample(self, action: Tensor, mask: Tensor | None) -> Tensor:
        """See :meth:`ActionSpace.sample`."""
        return torch.randint_like(action, self.size) if mask is None else actions.uniform(mask)

    def alternatives(self, action: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        """Every action. See :meth:`ActionSpace.alternatives`."""
        options = torch.arange(self.size, device=action.device).expand(*action.shape, -1)
        return options, torch.ones_like(options, dtype=torch.bool) if mask is None else mask, action


class Factored(ActionSpace):
    """Several discrete choices at once, numbered as one row-major index."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self.size = len(sizes) * max(sizes)
        self.head_sizes = list(sizes)
        self.strides = [math.prod(sizes[head + 1 :]) for head in range(len(sizes))]

    def embed(self, action: Tensor) -> Tensor:
        """Each choice one-hot."""
        choice = action.unsqueeze(-1) // action.new_tensor(self.strides)
        return (
            one_hot(choice % action.new_tensor(self.head_sizes), self.choices).flatten(-2).float()
        )

    def decode(self, choice: Tensor) -> Tensor:
        """The joint index."""
        return (choice * choice.new_tensor(self.strides)).sum(-1)


class Continuous(ActionSpace):
    """A box. A Q-learner picks among ``bins`` even values along each side (Seyde et al. 2023)."""

    def __init__(self, low: Sequence[float], high: Sequence[float], bins: int = 3) -> None:
        self.size = len(low)
        self.head_sizes = [bins] * len(low)
        self.bounds = [list(low), list(high)]

    def embed(self, action: Tensor) -> Tensor:
        """Scaled to [-1, 1]."""
        low, high = action.new_tensor(self.bounds)
        return ((2 * action - low - high) / (high - low).clamp(min=1e-30)).float()

    def decode(self, choice: Tensor) -> Tensor:
        """The first and last choices are the bounds."""
        return self._from_unit(choice / (self.choices - 1))

    def _from_unit(self, points: Tensor) -> Tensor:
        low, high = points.new_tensor(self.bounds)
        return torch.lerp(low, high, points)
