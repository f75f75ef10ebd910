"""TensorDicts and replay buffers as tensors and plain values, which load without pickle."""

from typing import Any

import torch
from tensordict import LazyStackedTensorDict, TensorDict, TensorDictBase
from torchrl.data import ReplayBuffer

from benchmarl_explore.replay import Replay

PIECE_BYTES = 2**24


def pack(data: TensorDictBase) -> dict[str, Any]:
    """``data`` as nested dicts of its own tensors, which are not copied."""
    if isinstance(data, LazyStackedTensorDict):
        return {"stack": [pack(part) for part in data.tensordicts], "dim": data.stack_dim}
    items = {
        key: pack(value) if isinstance(value, TensorDictBase) else value
        for key, value in data.detach().items()
    }
    return {"shape": list(data.shape), "items": items}


def unpack(packed: dict[str, Any]) -> TensorDictBase:
    """The inverse of :func:`pack`."""
    if "stack" in packed:
        return LazyStackedTensorDict(*map(unpack, packed["stack"]), stack_dim=packed["dim"])
    items = packed["items"].items()
    values = {key: unpack(value) if isinstance(value, dict) else value for key, value in items}
    return TensorDict(values, packed["shape"])


def buffer_state(buffer: Replay | ReplayBuffer) -> dict[str, Any]:
    """What a non-empty buffer holds, without the room that it has not used."""
    if isinstance(buffer, Replay):
        return buffer.state_dict()
    return {
        "rows": pack(buffer.storage[: len(buffer)]),
        "writer": buffer.writer.state_dict(),
        "sampler": buffer.sampler.state_dict(),
    }


def load_buffer(buffer: Replay | ReplayBuffer, state: dict[str, Any]) -> None:
    """Fill an empty buffer from :func:`buffer_state`."""
    if isinstance(buffer, Replay):
        buffer.load_state_dict(state)
        return
    rows = unpack(state["rows"])
    step = max(1, len(rows) * PIECE_BYTES // rows.bytes())
    for start in range(0, len(rows), step):
        piece = rows[start : start + step].to(buffer.storage.device)
        buffer.storage.set(torch.arange(start, start + len(piece)), piece)
    buffer.writer.load_state_dict(state["writer"])
    buffer.sampler.load_state_dict(state["sampler"])
