"""The last layer of an exported policy, which gives the environment's own actions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence


def _first_choices(actions: Any) -> list[int]:
    """The lowest value of each choice in an agent's discrete action, such as a ``start`` of 1."""

    def flat(value: Any) -> list[int]:
        parts = value.values() if isinstance(value, dict) else value
        nested = isinstance(value, dict | tuple)
        return [x for part in parts for x in flat(part)] if nested else np.ravel(value).tolist()

    return flat(actions.action(0))


class Choices(nn.Module):
    """From each agent's index to the values that its action space has.

    Args:
        actions: the adapter's translation of each agent's discrete space.
    """

    offsets: Tensor
    sizes: Tensor
    starts: Tensor
    strides: Tensor

    def __init__(self, actions: Sequence[Any]) -> None:
        super().__init__()
        rows = [torch.tensor(each.factors) for each in actions]
        sizes = pad_sequence(rows, batch_first=True, padding_value=1)  # [agents, choices]
        starts = [torch.tensor(_first_choices(each)) for each in actions]
        self.register_buffer("sizes", sizes)
        self.register_buffer("starts", pad_sequence(starts, batch_first=True))
        self.register_buffer("strides", sizes.flip(1).cumprod(1).flip(1) // sizes)
        self.register_buffer("offsets", torch.tensor([each.start or 0 for each in actions]))
        self.several = any(each.start is None for each in actions)

    def forward(self, index: Tensor) -> dict[str, Tensor]:
        """For ``[batch, agents]``: ``action``, and ``choices`` unless every space is Discrete."""
        outputs = {"action": index + self.offsets}
        if self.several:
            outputs["choices"] = index[..., None] // self.strides % self.sizes + self.starts
        return outputs


class Boxes(nn.Module):
    """From each agent's vector to the bounds of its ``Box``. Padding becomes zero.

    Args:
        actions: the adapter's translation of each agent's box, or of the unit box that stands in.
    """

    bounds: Tensor
    whole: Tensor

    def __init__(self, actions: Sequence[Any]) -> None:
        super().__init__()
        self.from_unit = hasattr(actions[0], "box")
        boxes = [getattr(each, "box", each) for each in actions]
        bounds = [torch.tensor(np.stack([box.low, box.high], 1)).float() for box in boxes]
        self.register_buffer("bounds", pad_sequence(bounds, batch_first=True))  # [agents, size, 2]
        self.register_buffer("whole", torch.tensor([[box.low.dtype.kind != "f"] for box in boxes]))

    def forward(self, action: Tensor) -> dict[str, Tensor]:
        """``action``, ``[batch, agents, size]``."""
        low, high = self.bounds.unbind(-1)
        action = low.lerp(high, (action + 1) / 2) if self.from_unit else action
        action = action.clamp(low, high)
        return {"action": torch.where(self.whole, action.round(), action)}
