"""A simulator's ``state()`` as one small vector."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from benchmarl_explore.errors import UserError
from benchmarl_explore.tasks.parallel.arrays import as_image, shrink

STATE_SIDE = 32
"""The longest side of an image in the state. The replay holds a state for every frame."""


def pooled(images: np.ndarray) -> np.ndarray:
    """``[..., height, width, channels]`` as small float images. Bytes become shares of 255."""
    small = shrink(images.astype(np.float32), STATE_SIDE)
    return small / 255 if images.dtype == np.uint8 else small


def _parts(state: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays inside dictionaries and uneven lists, with their names."""
    if isinstance(state, Mapping):
        for key in sorted(state, key=str):
            yield from _parts(state[key], f"{name}_{key}")
    elif isinstance(state, list | tuple) and not all(map(np.isscalar, state)):
        for index, part in enumerate(state):
            yield from _parts(part, f"{name}_{index}")
    elif (array := np.asarray(state)).dtype.kind in "fiub":
        yield name, array
    else:
        raise ValueError(f"it gave {state!r:.60}, which is not numbers")


def _is_screen(array: np.ndarray) -> bool:
    image = array.ndim == 3 or (array.ndim == 2 and array.dtype == np.uint8)
    return image and sorted(array.shape)[-2] > STATE_SIDE


class StateReader:
    """Flattens states that have the form of ``example``.

    Args:
        example: what ``state()`` gave.
        pool: whether large images are averaged down.

    Attributes:
        screens: the shapes of the images that are.
        names: those of the features, if the state is a dictionary.
    """

    def __init__(self, example: Any, pool: bool) -> None:
        self.screens = [a.shape for _, a in _parts(example, "") if pool and _is_screen(a)]
        self.offset: np.ndarray | None = None
        parts = self._flat(example)
        self.size = sum(part.size for _, part in parts)
        self.names = None
        if isinstance(example, Mapping):
            self.names = [
                name[1:] + f"_{index}" * (part.size > 1)
                for name, part in parts
                for index in range(part.size)
            ]

    def _flat(self, state: Any) -> list[tuple[str, np.ndarray]]:
        return [
            (name, (pooled(as_image(part)) if part.shape in self.screens else part).ravel())
            for name, part in _parts(state, "")
        ]

    def read(self, state: Any) -> np.ndarray:
        """The features, ``[size]``."""
        if type(state) is np.ndarray and not self.screens and state.dtype.kind != "O":
            flat = state.ravel()
        else:
            flat = np.concatenate([part for _, part in self._flat(state)] or [np.zeros(0)])
        if flat.size != self.size:
            raise UserError(f"The size of state() changed from {self.size} to {flat.size}.")
        return flat if self.offset is None else flat - self.offset
