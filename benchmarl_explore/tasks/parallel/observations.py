"""Observations of any Gymnasium space as arrays of fixed shapes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from benchmarl_explore.errors import UserError
from benchmarl_explore.tasks.parallel.arrays import as_image, fitted, shrink
from benchmarl_explore.tasks.parallel.options import Inputs, Options

Path = tuple[Any, ...]


def is_picture(space: Any) -> bool:
    """Whether a space holds pixels, which can be averaged, and not symbols on a grid."""
    return (
        isinstance(space, spaces.Box)
        and len(space.shape) in (2, 3)
        and space.dtype == np.uint8
        and bool((space.high == 255).all())
    )


def leaves(space: Any, example: Any) -> Iterator[tuple[Path, Any]]:
    """The spaces inside dictionaries and tuples, with their paths in an observation.

    PettingZoo's ``action_mask`` is left out. It may wrap an observation without being in its space.
    """
    if isinstance(space, Mapping) and "action_mask" in space.keys():
        space = spaces.Dict({key: space[key] for key in space.keys() if key != "action_mask"})
    wrapped = isinstance(example, Mapping) and "action_mask" in example and len(example) == 2
    if wrapped:
        (key,) = set(example) - {"action_mask"}
        if not isinstance(space, Mapping) or key not in space.keys():
            return _leaves(space, (key,))
    return _leaves(space, ())


def _leaves(space: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(space, Mapping | spaces.Tuple):
        for key, child in space.items() if isinstance(space, Mapping) else enumerate(space):
            yield from _leaves(child, (*path, key))
    else:
        yield path, space


def natural_inputs(members: Sequence[tuple[Path, Any]]) -> Inputs:
    """The kind of model that suits these leaves. The rows of a plain matrix may have an order."""
    for _, space in members:
        if is_picture(space) or (isinstance(space, spaces.Box) and len(space.shape) == 3):
            return "images"
    return "sets" if any(isinstance(space, spaces.Sequence) for _, space in members) else "vector"


class Leaf:
    """One part of one agent's observation.

    Attributes:
        shape: that of :meth:`read`'s result: an image, a set ``[items, features]`` or a vector.
        dtype: ``uint8`` for an image that has it, and otherwise ``float32``.
        offset: is subtracted from the values, if it is set.
    """

    def __init__(
        self, agent: Any, path: Path, space: Any, inputs: Inputs, options: Options
    ) -> None:
        self.agent, self.path, self.space = agent, path, space
        self.box = isinstance(space, spaces.Box | spaces.MultiBinary)
        self.listed = isinstance(space, spaces.Sequence)
        item = space.feature_space if self.listed else space
        if not isinstance(item, spaces.Space) or not item.is_np_flattenable:
            raise UserError(
                f"Agent '{agent}' observes {space}, which is neither a Gymnasium space of fixed "
                "size nor a Sequence of one."
            )
        self.size = spaces.flatdim(item)
        self.offset: np.ndarray | None = None
        self.side = None
        shape: tuple[int, ...] = space.shape if self.box else (self.size,)
        if self.listed:
            shape = (options.max_items, self.size + 1)
            self.max_items = options.max_items
        large = is_picture(space) and max(shape) > (options.image_size or math.inf)
        structured = self.box and len(shape) in (2, 3)
        self.image = large or (structured and inputs == "images")
        if self.image:
            shape = as_image(np.broadcast_to(0, shape)).shape
        if large and options.image_size:
            self.side = options.image_size
            shape = (*fitted(shape[0], shape[1], self.side), shape[2])
        kept = self.image if inputs == "images" else inputs == "sets" and len(shape) == 2
        self.shape = shape if kept else (math.prod(shape),)
        self.dtype = np.uint8 if kept and self.image and space.dtype == np.uint8 else np.float32

    def _misfit(self, what: str) -> UserError:
        return UserError(f"Agent '{self.agent}' observed {what}, but its space is {self.space}.")

    def _items(self, value: Any) -> np.ndarray:
        """A row for each item, with a one in its last column, and zeros for the rest."""
        if len(value) > self.max_items:
            raise UserError(
                f"Agent '{self.agent}' observed {len(value)} items. Raise task.max_items, "
                f"which is {self.max_items}."
            )
        rows = np.zeros((self.max_items, self.size + 1), np.float32)
        for row, item in zip(rows, value, strict=False):
            row[:-1], row[-1] = np.asarray(spaces.flatten(self.space.feature_space, item)), 1
        return rows

    def read(self, observation: Any) -> np.ndarray:
        """This part of an agent's ``observation``."""
        value = observation
        try:
            for key in self.path:
                value = value[key]
            if self.listed:
                return self._items(value).reshape(self.shape)
            array = np.asarray(value if self.box else spaces.flatten(self.space, value))
        except UserError:
            raise
        except (LookupError, TypeError, ValueError) as error:
            raise self._misfit(f"{observation!r:.200}") from error
        if array.size != self.size:
            raise self._misfit(f"{array.size} values")
        if array.dtype.kind not in "fiub":
            raise self._misfit(f"{observation!r:.200}")
        if self.image:
            array = as_image(array.reshape(self.space.shape))
            array = array if self.side is None else shrink(array.astype(np.uint8), self.side)
        array = array.reshape(self.shape)
        return array if self.offset is None else array - self.offset


class GroupObservations:
    """Where the leaves of a group's observations go. Smaller ones are padded with zeros.

    Args:
        members: each agent's leaves.
        joined: put them side by side in one vector, instead of each under its own name.

    Attributes:
        arrays: for each key below the group, the shape for one agent and the dtype.
        slots: for each agent, its leaves with their keys and their places in those arrays.
    """

    def __init__(self, members: Sequence[Sequence[Leaf]], joined: bool) -> None:
        self.arrays: dict[tuple[str, ...], tuple[tuple[int, ...], Any]] = {}
        self.slots: list[list[tuple[Leaf, tuple[str, ...], tuple[slice, ...]]]] = []
        alone = len({leaf.path for agent in members for leaf in agent}) == 1
        for agent in members:
            self.slots.append([])
            start = 0
            for leaf in agent:
                name = () if joined or alone else ("_".join(map(str, leaf.path)) or "value",)
                place = tuple(slice(start, start + size) for size in leaf.shape)
                start = place[0].stop if joined else 0
                self._reserve(("observation", *name), leaf, place)
        # BenchMARL's models stack their images, or their sets, along the last dimension.
        grids = [shape[:-1] for shape, _ in self.arrays.values() if len(shape) > 1]
        common = tuple(map(max, zip(*grids, strict=True)))
        for key, (shape, dtype) in self.arrays.items():
            self.arrays[key] = ((*common, shape[-1]) if len(shape) > 1 else shape), dtype

    def _reserve(self, key: tuple[str, ...], leaf: Leaf, place: tuple[slice, ...]) -> None:
        ends = tuple(part.stop for part in place)
        shape, dtype = self.arrays.get(key, (ends, leaf.dtype))
        if len(shape) != len(ends):
            raise UserError(
                f"Agent '{leaf.agent}' observes {leaf.space}, which is of another kind than its "
                "group's. Separate them with task.groups, or set task.flatten=true."
            )
        self.arrays[key] = tuple(map(max, shape, ends)), np.result_type(dtype, leaf.dtype)
        self.slots[-1].append((leaf, key, place))
