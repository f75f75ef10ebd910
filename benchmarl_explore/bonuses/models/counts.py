"""Hash counts over subspaces of the state."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

MAX_SLOTS = 65_521  # A prime.


class SubspaceCounts(nn.Module):
    """Counts visits to the cells of each subspace, in tables of fixed size.

    Nobody has to say what range a feature has. Its cells are as narrow as a power of two can
    be while ``bins`` of them cover the values seen. When the range outgrows them the width
    doubles and neighbours merge, so every past visit stays in the cell that contains it.
    A subspace with up to 65,521 cells has a slot for each; a larger one is hashed.

    Args:
        subspaces: the feature indices of each subspace.
        n_features: the size of the state.
        bins: the most cells along one feature.
    """

    members: Tensor
    stride: Tensor
    slots: Tensor
    offset: Tensor
    owner: Tensor
    visits: Tensor
    example: Tensor
    origin: Tensor
    reach: Tensor
    grid: Tensor

    def __init__(self, subspaces: Sequence[Sequence[int]], n_features: int, bins: int) -> None:
        super().__init__()
        self.bins = bins
        radix = bins + 2  # A cell on each side takes the values beyond those seen.
        depth = max(map(len, subspaces))
        self.hashed = radix**depth > MAX_SLOTS
        self.singles = list(map(list, subspaces)) == [[index] for index in range(n_features)]
        members = torch.zeros(len(subspaces), depth, dtype=torch.long)
        stride = torch.zeros_like(members)
        generator = torch.Generator().manual_seed(0)
        for row, features in enumerate(subspaces):
            size = len(features)
            members[row, :size] = torch.tensor(features, dtype=torch.long)
            if radix**size <= MAX_SLOTS:
                stride[row, :size] = radix ** torch.arange(size)
            else:
                stride[row, :size] = torch.randint(1, MAX_SLOTS, (size,), generator=generator)
        slots = torch.tensor([min(radix ** len(features), MAX_SLOTS) for features in subspaces])
        fixed = {
            "members": members,
            "stride": stride,
            "slots": slots,
            "offset": (slots.cumsum(0) - slots).int(),
            "owner": torch.repeat_interleave(slots),
        }
        for name, value in fixed.items():
            self.register_buffer(name, value, persistent=False)
        self.register_buffer("visits", torch.zeros(len(self.owner), dtype=torch.long))
        self.register_buffer("example", torch.zeros(len(self.owner), depth))
        self.register_buffer("origin", torch.zeros(n_features))
        self.register_buffer("reach", torch.zeros(2, n_features))
        # For each feature, the cells in one unit and the number of the cell below the lowest.
        self.register_buffer("grid", torch.zeros(2, n_features))

    def _cells(self, values: Tensor, features: Tensor | slice = slice(None)) -> Tensor:
        density, below = self.grid[:, features]
        cells = (values - self.origin[features]).mul_(density).floor_().sub_(below)
        return cells.clamp_(0, self.bins + 1).int()

    def _combine(self, cells: Iterable[Tensor], subspace: Tensor | slice = slice(None)) -> Tensor:
        """Slots, from the cells along each subspace's first feature, then its second, and so on."""
        code = sum(
            cell * stride for cell, stride in zip(cells, self.stride[subspace].T, strict=True)
        )
        return self.offset[subspace] + (code % self.slots[subspace] if self.hashed else code)

    def locate(self, states: Tensor) -> Tensor:
        """The slots of ``[batch, features]`` states, ``[batch, subspaces]``."""
        cells = self._cells(states)
        if self.singles:
            return cells.add_(self.offset)
        by_feature = cells.T.contiguous()  # Whole rows are far quicker to gather than columns.
        return self._combine(by_feature[features].T for features in self.members.T)

    def _add(self, slot: Tensor, visits: Tensor, values: Tensor) -> None:
        self.visits.index_add_(0, slot, visits)
        # Which of several writes to one place wins is undefined, so choose the last explicitly.
        order = torch.arange(len(slot), device=slot.device)
        last = torch.full_like(self.visits, -1).scatter_reduce_(0, slot, order, "amax")
        touched = last >= 0
        self.example[touched] = values[last[touched]]

    @torch.no_grad()
    def update(self, states: Tensor) -> None:
        """Count a visit to each of ``[batch, features]`` states."""
        if not self.grid.any():
            self.origin.copy_(states[0])
        low, high = self.reach
        torch.minimum(low, states.amin(0) - self.origin, out=low)
        torch.maximum(high, states.amax(0) - self.origin, out=high)
        needed = (high - low) / (self.bins - 1)
        density = needed.clamp(min=1e-30).log2().ceil().neg().exp2()
        grid = torch.stack([density, (low * density).floor() - 1])
        if not grid.equal(self.grid):
            self.grid.copy_(grid)
            used = self.visits.nonzero().squeeze(1)
            subspace, visits, values = self.owner[used], self.visits[used], self.example[used]
            self.visits.zero_()
            cells = self._cells(values, self.members[subspace])
            self._add(self._combine(cells.T, subspace), visits, values)
        slot = self.locate(states).flatten().long()
        self._add(slot, torch.ones_like(slot), states[:, self.members].flatten(0, 1))

    def forget(self) -> None:
        """Drop all visits and ranges."""
        for buffer in (self.visits, self.reach, self.grid):
            buffer.zero_()

    def forward(self, states: Tensor, table: Tensor | None = None) -> Tensor:
        """Visits to the cells of ``[batch, features]`` states, ``[batch, subspaces]``.

        Args:
            states: the states to look up.
            table: a function of ``visits``, to read in its place.
        """
        slot, table = self.locate(states), self.visits if table is None else table
        if self.singles:
            return table.index_select(0, slot.flatten()).view(slot.shape)
        return table.index_select(0, slot.T.flatten()).view(slot.T.shape).T

    def seen(self, subspace: int) -> Tensor:
        """One value from each visited cell of a subspace, ``[cells, its features]``."""
        start, size = int(self.offset[subspace]), int((self.stride[subspace] != 0).sum())
        table = slice(start, start + int(self.slots[subspace]))
        return self.example[table][self.visits[table] > 0, :size]
