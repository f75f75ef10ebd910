"""Saves the numbers inside a simulator that is a web of Python objects, without pickle."""

from collections.abc import Iterator
from enum import Enum
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

Path = tuple[str | int, ...]
PLAIN = (bool, int, float)


def _is_object(node: Any) -> bool:
    return hasattr(node, "__dict__") and not (callable(node) or isinstance(node, Enum | ModuleType))


def _children(node: Any) -> Iterator[tuple[str | int, Any]]:
    if isinstance(node, list | tuple):
        yield from enumerate(node)
    elif isinstance(node, dict):  # Keys that are objects are known by their order.
        yield from ((k if isinstance(k, str) else i, v) for i, (k, v) in enumerate(node.items()))
    elif _is_object(node):
        yield from vars(node).items()


def _is_data(value: Any) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_data, value))
    return isinstance(value, Tensor) or type(value) in PLAIN


def take(root: Any) -> dict[str, dict[Path, Any]]:
    """Every tensor and number that can be reached from ``root``, by its path.

    An object that is reached again, such as the landmark that is an agent's goal, is a link to
    the shortest path to it.
    """
    data: dict[Path, Any] = {}
    links: dict[Path, Path] = {}
    queue: list[tuple[Path, Any]] = [((), root)]
    seen: dict[int, Path] = {id(root): ()}
    for path, node in queue:
        for key, child in _children(node):
            child_path, writable = (*path, key), not isinstance(node, tuple)
            if _is_data(child):
                data |= {child_path: child} if writable else {}
            elif id(child) not in seen:
                seen[id(child)] = child_path
                queue.append((child_path, child))
            elif writable and _is_object(child):
                links[child_path] = seen[id(child)]
    return {"data": data, "links": links}


def _store(node: Any, key: str | int) -> tuple[Any, Any]:
    """The container that holds ``node``'s child, and the child's key in it."""
    if isinstance(node, dict):
        return node, key if isinstance(key, str) else list(node)[key]
    return (node if isinstance(node, list | tuple) else vars(node)), key


def _follow(node: Any, path: Path) -> Any:
    for key in path:
        container, key = _store(node, key)
        node = container[key]
    return node


def restore(root: Any, snapshot: dict[str, dict[Path, Any]], device: torch.device) -> None:
    """Write a snapshot into an equally built ``root``."""
    links = {path: _follow(root, target) for path, target in snapshot["links"].items()}
    data = tree_map_only(Tensor, lambda tensor: tensor.to(device), snapshot["data"])
    for path, value in (links | data).items():
        container, key = _store(_follow(root, path[:-1]), path[-1])
        container[key] = value
