"""How a simulator is to be read."""

from dataclasses import dataclass
from typing import Any, Literal

Inputs = Literal["vector", "images", "sets", "entries"]


@dataclass(frozen=True)
class Options:
    """A task's choices for the adapter.

    Attributes:
        max_steps: the steps after which an episode is truncated, or None for no limit.
        groups: as ``task.groups``.
        masked: whether actions can be illegal, or agents can leave.
        has_success: whether infos report success. None finds out, with the other numbers in them.
        flatten: each observation is one vector, and each action one choice, whatever their spaces.
        inputs: what the model reads: one vector; images or sets, with the rest as vectors; or a
            vector for each entry of a dictionary. None follows from the spaces.
        image_size: the longest side of a picture. None keeps pictures and the state whole.
        max_items: the length to which a ``Sequence`` space is padded.
    """

    max_steps: int | None = None
    groups: Any = "one"
    masked: bool = False
    has_success: bool | None = True
    flatten: bool = True
    inputs: Inputs | None = None
    image_size: int | None = None
    max_items: int = 32
