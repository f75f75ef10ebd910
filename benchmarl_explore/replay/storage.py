"""Row storage in which time runs along one ring for each environment."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from tensordict import MemoryMappedTensor
from torch import Tensor


@dataclass(frozen=True)
class StoredRows:
    """The rows of ``fields`` at ``index``. A field is copied to ``device`` only when it is read."""

    fields: Mapping[str, Tensor]
    index: Tensor
    device: torch.device

    def __getitem__(self, name: str) -> Tensor:
        field = self.fields[name]
        rows = field.index_select(0, self.index.flatten()).to(self.device)
        return rows.view(*self.index.shape, *field.shape[1:])

    def at(self, index: Tensor) -> "StoredRows":
        """Other rows of the same table."""
        return StoredRows(self.fields, index, self.device)


class Storage:
    """Rings of rows in one flat table.

    An episode of ``n`` steps takes ``n + 1`` rows, the last holding only what the team saw at
    the end, so no observation is stored twice. ``valid`` marks the rows that start a
    transition. A *position* counts the rows written to a ring and never wraps; ``head`` is the
    newest. An *index* is a place in the table.

    Args:
        sizes: the rows in each ring.
        device: where the rows live.
        folder: keep the rows in files here instead.
    """

    def __init__(self, sizes: list[int], device: torch.device, folder: Path | None = None) -> None:
        self.device = device
        self.folder = folder
        self._lay_out(sizes)
        self.head = torch.zeros_like(self.size)

    def _lay_out(self, sizes: Sequence[int]) -> None:
        self.size = torch.tensor(sizes, device=self.device)
        self.offset = self.size.cumsum(0) - self.size
        self.capacity = sum(sizes)
        self.fields: dict[str, Tensor] = {}

    def index(self, ring: Tensor | int, position: Tensor) -> Tensor:
        """Where in the table these positions are."""
        return self.offset[ring] + position % self.size[ring]

    def locate(self, index: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For table indices: their ring, their place in it, and the distance to its head."""
        ring = torch.searchsorted(self.offset, index, right=True) - 1
        place = index - self.offset[ring]
        return ring, place, (self.head[ring] - place) % self.size[ring]

    def write(self, index: Tensor, rows: Mapping[str, Tensor]) -> None:
        """Store ``[*index.shape, ...]`` tensors by field."""
        for name, value in rows.items():
            field = self._field(name, value.shape[index.ndim :], value.dtype)
            field[index] = value.to(field.device, field.dtype)

    def _field(self, name: str, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
        if name not in self.fields:
            shape = (self.capacity, *shape)
            if self.folder is None:
                self.fields[name] = torch.zeros(shape, dtype=dtype, device=self.device)
            else:
                (folder := self.folder / str(self.capacity)).mkdir(parents=True, exist_ok=True)
                file = folder / f"{len(self.fields)}.memmap"
                file.unlink(missing_ok=True)  # A killed run may have left its rows there.
                mapped = MemoryMappedTensor.empty(shape, dtype=dtype, filename=file)
                self.fields[name] = mapped.as_subclass(Tensor)
        return self.fields[name]

    def grow(self, sizes: list[int]) -> None:
        """Enlarge the rings to ``sizes``, keeping every row at its position."""
        fields, old_capacity = self.fields, self.capacity
        rings = zip(self.head.tolist(), self.size.tolist(), strict=True)
        kept = [
            torch.arange(max(head + 1 - size, 0), head + 1, device=self.device)
            for head, size in rings
        ]
        sources = [self.index(ring, positions) for ring, positions in enumerate(kept)]
        self._lay_out(sizes)
        for ring, (positions, source) in enumerate(zip(kept, sources, strict=True)):
            self.write(self.index(ring, positions), {k: v[source] for k, v in fields.items()})
        if self.folder is not None:
            shutil.rmtree(self.folder / str(old_capacity), ignore_errors=True)

    def _written(self) -> list[slice]:
        """The stretches of the table that are in use."""
        spans: list[slice] = []
        used = torch.minimum(self.head + 1, self.size).tolist()
        for start, rows in zip(self.offset.tolist(), used, strict=True):
            first = spans.pop().start if spans and spans[-1].stop == start else start
            spans.append(slice(first, start + rows))
        return spans

    def state_dict(self) -> dict[str, Any]:
        """The rows in use, as pieces that share the table's memory."""
        spans = self._written()
        # A slice would be saved with its whole table. By way of NumPy it stands alone, uncopied.
        rows = {
            name: [torch.from_numpy(field[span].cpu().numpy()) for span in spans]
            for name, field in self.fields.items()
        }
        return {"sizes": self.size.tolist(), "head": self.head, "rows": rows}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take the rows of :meth:`state_dict`, however they are cut into pieces."""
        self._lay_out(state["sizes"])
        self.head = state["head"].to(self.device, copy=True)
        spans = self._written()
        for name, pieces in state["rows"].items():
            field = self._field(name, pieces[0].shape[1:], pieces[0].dtype)
            if len(pieces) == 1:
                pieces = pieces[0].split([span.stop - span.start for span in spans])
            for span, piece in zip(spans, pieces, strict=True):
                field[span] = piece
