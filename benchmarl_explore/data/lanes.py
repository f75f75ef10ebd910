"""Row storage in which time runs along one ring per environment."""

from pathlib import Path
from typing import Any

import torch
from tensordict import TensorDict, TensorDictBase
from torch import Tensor


class Lanes:
    """Rings of rows in one flat table.

    An episode of ``n`` steps takes ``n + 1`` rows, the last holding only what the team saw at
    the end, so no observation is stored twice. ``valid`` marks the rows that start a
    transition. Positions count rows written to a lane and never wrap; ``head`` is the newest.

    Args:
        sizes: the rows in each lane.
        device: where the rows live.
        folder: keep the rows in files here instead.
    """

    def __init__(self, sizes: list[int], device: torch.device, folder: Path | None = None) -> None:
        self.device = device
        self.folder = folder
        self.size = torch.tensor(sizes, device=device)
        self.offset = self.size.cumsum(0) - self.size
        self.head = torch.zeros_like(self.size)
        self.fields: dict[str, Tensor] = {}

    def index(self, lane: Tensor | int, position: Tensor) -> Tensor:
        """Where in the table these positions are."""
        return self.offset[lane] + position % self.size[lane]

    def rows_until_head(self, index: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For table indices: their lane, their place in it, and the distance to its head."""
        lane = torch.searchsorted(self.offset, index, right=True) - 1
        place = index - self.offset[lane]
        return lane, place, (self.head[lane] - place) % self.size[lane]

    def read(self, index: Tensor) -> TensorDictBase:
        """Copies of the rows at ``index``, in its shape."""
        flat = index.flatten()
        fields = {
            name: field.index_select(0, flat).view(*index.shape, *field.shape[1:])
            for name, field in self.fields.items()
        }
        return TensorDict(fields, index.shape, device=self.device)

    def write(self, index: Tensor, rows: TensorDictBase) -> None:
        """Store the fields that ``rows`` has. The first call must bring every field."""
        if not self.fields:
            self._allocate(rows.reshape(-1))
        for name, value in rows.items():
            self.fields[name][index] = value

    def _allocate(self, rows: TensorDictBase) -> None:
        table = rows.new_zeros(()).to(self.device).expand(int(self.size.sum()))
        table = table.clone() if self.folder is None else table.memmap_like(str(self.folder))
        self.fields = dict(table.items())

    def _written(self) -> Tensor:
        used = torch.minimum(self.head + 1, self.size).tolist()
        spans = zip(self.offset.tolist(), used, strict=True)
        return torch.cat([torch.arange(start, start + rows) for start, rows in spans]).to(
            self.device
        )

    def state_dict(self) -> dict[str, Any]:
        """The rows written so far, without the unused part of the table."""
        return {"head": self.head, "rows": dict(self.read(self._written()).items())}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take the rows of :meth:`state_dict`."""
        self.head = state["head"].to(self.device)
        index = self._written()
        if state["rows"]:
            self.write(index, TensorDict(state["rows"], index.shape, device=self.device))
