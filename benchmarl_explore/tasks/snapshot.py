"""Saves the numbers inside a simulator that is a web of Python objects, without pickle."""

from collections.abc import Iterator
from enum import Enum
from typing import Any

import torch
from torch import Tensor

Path = tuple[str | int, ...]
PLAIN = (bool, int, float)


def _children(node: Any) -> Iterator[tuple[str | int, Any]]:
    if isinstance(node, list | tuple):
        yield from enumerate(node)
    elif isinstance(node, dict):  # Keys that are objects are known by their order.
        yield from ((k if isinstance(k, str) else i, v) for i, (k, v) in enumerate(node.items()))
    elif hasattr(node, "__dict__") and not (callable(node) or isinstance(node, Enum | type(torch))):
        yield from vars(node).items()


def take(root: Any) -> dict[Path, Any]:
    """Every tensor and number that can be reached from ``root``, by its path."""
    found: dict[Path, Any] = {}
    queue: list[tuple[Path, Any]] = [((), root)]
    seen = {id(root)}
    for path, node in queue:
        for key, child in _children(node):
            if isinstance(child, Tensor) or type(child) in PLAIN:
                if not isinstance(node, tuple):
                    found[(*path, key)] = child
            elif (
                isinstance(child, list | tuple)
                and child
                and all(isinstance(x, Tensor) for x in child)
            ):
                found[(*path, key)] = child
            elif id(child) not in seen:
                seen.add(id(child))
                queue.append(((*path, key), child))
    return found


def _store(node: Any, key: str | int) -> tuple[Any, Any]:
    """The container that holds ``node``'s child, and the child's key in it."""
    if isinstance(node, dict):
        return node, key if isinstance(key, str) else list(node)[key]
    return (node if isinstance(node, list | tuple) else vars(node)), key


def restore(root: Any, snapshot: dict[Path, Any], device: torch.device) -> None:
    """Write a snapshot into an equally built ``root``."""
    for (*parents, last), value in snapshot.items():
        node = root
        for key in parents:
            container, key = _store(node, key)
            node = container[key]
        container, key = _store(node, last)
        container[key] = torch.utils._pytree.tree_map_only(Tensor, lambda x: x.to(device), value)
