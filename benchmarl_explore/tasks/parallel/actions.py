"""An agent's action as one index or one vector, and its mask as one flag for each index."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from benchmarl_explore.errors import UserError

MASK_KEYS = ("action_mask", "action_masks", "avail_actions", "available_actions")


def find_mask(observation: Any, info: Any) -> Any:
    """An agent's mask from its observation or its info, or None."""
    for source in (observation, info):
        if hasattr(source, "keys") and len(source):
            for key in MASK_KEYS:
                if key in source:
                    return source[key]
    return None


def _children(space: Any) -> list[Any]:
    return list(space.values() if isinstance(space, spaces.Dict) else space)


def _factors(space: Any) -> list[int] | None:
    if isinstance(space, spaces.Discrete):
        return [int(space.n)]
    if isinstance(space, spaces.MultiDiscrete):
        return [int(size) for size in space.nvec.flat]
    if isinstance(space, spaces.MultiBinary):
        return [2] * math.prod(space.shape)
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = [_factors(child) for child in _children(space)]
        return None if None in parts else [size for part in parts for size in part or []]
    return None


def _assemble(space: Any, choices: Iterator[int]) -> Any:
    if isinstance(space, spaces.Discrete):
        return next(choices) + int(space.start)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        chosen = np.fromiter(choices, space.dtype, math.prod(space.shape)).reshape(space.shape)
        return chosen + getattr(space, "start", 0)
    parts = [_assemble(child, choices) for child in _children(space)]
    return dict(zip(space, parts, strict=True)) if isinstance(space, spaces.Dict) else tuple(parts)


class DiscreteActions:
    """One or several choices, numbered together from zero in row-major order."""

    def __init__(self, agent: Any, space: Any, factors: list[int]) -> None:
        self.agent, self.space, self.factors = agent, space, factors
        self.size = math.prod(factors)
        self.start = int(space.start) if isinstance(space, spaces.Discrete) else None
        if self.size >= 2**63:
            raise UserError(f"Agent '{agent}' acts in {space}, which has over 2**63 joint actions.")

    def action(self, index: int) -> Any:
        """The environment's action."""
        if self.start is not None:
            return index + self.start
        choices = []
        for size in reversed(self.factors):
            index, choice = divmod(index, size)
            choices.append(choice)
        return _assemble(self.space, reversed(choices))

    def split(self, mask: Any) -> list[np.ndarray]:
        """A mask as one part for each choice, if it is given so, and otherwise whole."""
        if isinstance(mask, Mapping) and isinstance(self.space, spaces.Dict):
            mask = [mask[key] for key in self.space]
        ragged = isinstance(mask, list | tuple) and len(mask) > 0 and np.ndim(mask[0]) > 0
        flat = np.concatenate([np.ravel(part) for part in mask]) if ragged else np.ravel(mask)
        if len(self.factors) > 1 and flat.size == sum(self.factors):
            return np.split(flat != 0, np.cumsum(self.factors[:-1]))
        if flat.size != self.size:
            raise UserError(
                f"The action mask of agent '{self.agent}' has {flat.size} entries, which does not "
                f"fit {self.space}. It needs a 0 or a 1 for each action."
            )
        return [flat != 0]

    def legal(self, mask: Any) -> np.ndarray:
        """A flag for each index, ``[size]``."""
        return reduce(np.logical_and.outer, self.split(mask)).ravel()

    def sample(self, mask: Any, random: np.random.Generator) -> Any:
        """A random legal action of the environment."""
        parts = [np.ones(n) for n in self.factors] if mask is None else self.split(mask)
        index = 0
        for part in parts:
            index = index * len(part) + int((random.random(len(part)) * part).argmax())
        return self.action(index)


class BoxActions:
    """Continuous actions as a vector of ``size`` entries between ``low`` and ``high``."""

    def __init__(self, agent: Any, space: spaces.Box) -> None:
        if not space.is_bounded():
            raise UserError(f"Agent '{agent}' acts in {space}. Give that Box finite bounds.")
        self.agent, self.space = agent, space
        self.low, self.high = space.low.ravel(), space.high.ravel()
        self.size = self.low.size

    def action(self, vector: Any) -> np.ndarray:
        """The environment's action."""
        values = np.clip(vector, self.low, self.high)
        values = values if self.low.dtype.kind == "f" else values.round()
        return values.astype(self.low.dtype).reshape(self.space.shape)

    def sample(self, mask: Any, random: np.random.Generator) -> np.ndarray:
        """A random action of the environment."""
        return self.action(random.uniform(self.low, self.high))


def common_box(boxes: Sequence[BoxActions]) -> bool:
    """Whether all have the same bounds, with room between them."""
    same = len({(*box.low, *box.high) for box in boxes}) == 1
    return same and bool((boxes[0].low < boxes[0].high).all())


class UnitBoxActions:
    """A box seen as ``size`` entries from -1 to 1, so that unlike agents can share a spec."""

    def __init__(self, box: BoxActions, size: int) -> None:
        self.box, self.size = box, size
        self.low, self.high = -np.ones(size), np.ones(size)

    def action(self, vector: np.ndarray) -> np.ndarray:
        """The environment's action. Entries beyond the box's are padding."""
        share = (vector[: self.box.size] + 1) / 2
        return self.box.action(self.box.low * (1 - share) + self.box.high * share)


def actions_of(agent: Any, space: Any) -> DiscreteActions | BoxActions:
    """The translation of an agent's action space."""
    if isinstance(space, spaces.Box):
        return BoxActions(agent, space)
    if not (factors := _factors(space)):
        raise UserError(
            f"Agent '{agent}' acts in {space}. That must be a Gymnasium Box, or be made of "
            "Discrete, MultiDiscrete and MultiBinary spaces."
        )
    return DiscreteActions(agent, space, factors)
