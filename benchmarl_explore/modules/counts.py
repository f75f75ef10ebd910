"""Hash counts over subspaces of the state."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

MAX_SLOTS = 2**16


class SubspaceCounts(nn.Module):
    """Counts visits to the cells of each subspace, in tables of fixed size.

    Nobody has to say what range a feature has. Its cells are as narrow as a power of two can
    be while ``bins`` of them cover the values seen. When the range outgrows them the width
    doubles and neighbours merge, so every past visit stays in the cell that contains it.
    A subspace with up to 65,536 cells has a slot for each; a larger one is hashed.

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
    width: Tensor
    reach: Tensor

    def __init__(self, subspaces: Sequence[Sequence[int]], n_features: int, bins: int) -> None:
        super().__init__()
        self.bins = bins
        depth = max(map(len, subspaces))
        members = torch.zeros(len(subspaces), depth, dtype=torch.long)
        stride = torch.zeros_like(members)
        generator = torch.Generator().manual_seed(0)
        for row, features in enumerate(subspaces):
            size = len(features)
            members[row, :size] = torch.tensor(features, dtype=torch.long)
            if bins**size <= MAX_SLOTS:
                stride[row, :size] = bins ** torch.arange(size)
            else:
                stride[row, :size] = torch.randint(MAX_SLOTS, (size,), generator=generator) | 1
        slots = torch.tensor([min(bins ** len(features), MAX_SLOTS) for features in subspaces])
        fixed = {
            "members": members,
            "stride": stride,
            "slots": slots,
            "offset": slots.cumsum(0) - slots,
            "owner": torch.repeat_interleave(slots),
        }
        for name, value in fixed.items():
            self.register_buffer(name, value, persistent=False)
        self.register_buffer("visits", torch.zeros(len(self.owner), dtype=torch.long))
        self.register_buffer("example", torch.zeros(len(self.owner), depth))
        self.register_buffer("origin", torch.zeros(n_features))
        self.register_buffer("width", torch.zeros(n_features))
        self.register_buffer("reach", torch.zeros(2, n_features))

    def _cells(self, values: Tensor, features: Tensor | slice = slice(None)) -> Tensor:
        return ((values - self.origin[features]) / self.width[features]).floor()

    def _slots(self, cells: Tensor, subspace: Tensor | slice = slice(None)) -> Tensor:
        code = (cells.long() * self.stride[subspace]).sum(-1)
        return self.offset[subspace] + code % self.slots[subspace]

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
        if not self.width.any():
            self.origin.copy_(states[0])
        low, high = self.reach
        torch.minimum(low, states.amin(0) - self.origin, out=low)
        torch.maximum(high, states.amax(0) - self.origin, out=high)
        needed = torch.maximum((high - low) / (self.bins - 1), 1e-6 * self.origin.abs())
        width = needed.clamp(min=1e-30).log2().ceil().exp2()
        if (width != self.width).any():
            self.width.copy_(width)
            used = self.visits.nonzero().squeeze(1)
            subspace, visits, values = self.owner[used], self.visits[used], self.example[used]
            self.visits.zero_()
            cells = self._cells(values, self.members[subspace])
            self._add(self._slots(cells, subspace), visits, values)
        slot = self._slots(self._cells(states)[:, self.members]).flatten()
        self._add(slot, torch.ones_like(slot), states[:, self.members].flatten(0, 1))

    def forward(self, states: Tensor) -> Tensor:
        """Visits to the cells of ``[batch, features]`` states, ``[batch, subspaces]``."""
        cells = self._cells(states)
        low, high = (self.reach / self.width).floor()
        inside = ((cells >= low) & (cells <= high))[:, self.members] | (self.stride == 0)
        return self.visits[self._slots(cells.nan_to_num(0, 0, 0)[:, self.members])] * inside.all(-1)

    def seen(self, subspace: int) -> Tensor:
        """One value from each visited cell of a subspace, ``[cells, its features]``."""
        start, size = int(self.offset[subspace]), int((self.stride[subspace] != 0).sum())
        table = slice(start, start + int(self.slots[subspace]))
        return self.example[table][self.visits[table] > 0, :size]
