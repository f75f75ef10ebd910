"""A small, fixed encoding of a pixel or very wide state, for the mixer and the bonuses."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d

ENCODED_SIZE = 256


class StateEncoding:
    """Flattens the parts of a state side by side, and shrinks what is too large.

    An image is averaged down to a coarse grid. If more than ``limit`` entries remain, they are
    summed with random signs into 256 (a count sketch). Nothing is learnt, so counts stay valid.

    Args:
        shapes: the shape of each part. One with three dimensions is height, width and channels.
        copies: how many times the parts repeat, such as once for each agent.
        limit: the most entries that are kept as they are. None also keeps every image.
    """

    def __init__(self, shapes: Sequence[Sequence[int]], copies: int, limit: int | None) -> None:
        self.shapes = shapes
        self.copies = copies
        self.grids = [None if limit is None else self._grid(shape) for shape in shapes]
        self.size = copies * sum(
            math.prod(shape if grid is None else (*grid, shape[-1]))
            for shape, grid in zip(shapes, self.grids, strict=True)
        )
        self.signs: Tensor | None = None
        if limit is not None and self.size > limit:
            generator = torch.Generator().manual_seed(0)
            self.signs = 2.0 * torch.randint(2, (self.size,), generator=generator) - 1
            self.buckets = torch.randperm(self.size, generator=generator) % ENCODED_SIZE
            self.size = ENCODED_SIZE
        self.shrinks = self.signs is not None or any(self.grids)

    def _grid(self, shape: Sequence[int]) -> tuple[int, int] | None:
        if len(shape) != 3 or self.copies * math.prod(shape) <= 4 * ENCODED_SIZE:
            return None
        side = max(math.isqrt(ENCODED_SIZE // (self.copies * shape[-1])), 4)
        return min(side, shape[0]), min(side, shape[1])

    def __call__(self, parts: Sequence[Tensor], batch: Sequence[int]) -> Tensor:
        """``[*batch, size]`` from parts of ``[*batch, copies, *shape]``."""
        flat = []
        for part, shape, grid in zip(parts, self.shapes, self.grids, strict=True):
            if grid is not None:
                images = part.reshape(-1, *shape).permute(0, 3, 1, 2).split(256)
                part = torch.cat([adaptive_avg_pool2d(some.float(), grid) for some in images])
            flat.append(part.reshape(*batch, self.copies, -1))
        state = (flat[0] if len(flat) == 1 else torch.cat(flat, -1)).flatten(-2).float()
        if self.signs is None:
            return state
        signed, buckets = state * self.signs.to(state.device), self.buckets.to(state.device)
        return state.new_zeros(*batch, self.size).index_add_(-1, buckets, signed)
