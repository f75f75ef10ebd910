"""Finds and calls the user's code, and says which setting is at fault when that fails."""

import inspect
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

from benchmarl_explore.errors import UserError, require, unknown

_GENERIC = re.compile(r"(make|create|build|get|raw|parallel|env|environment|scenario|fn|_)*")


def find_factory(name: Any) -> Callable[..., Any]:
    """The function or class that ``module:name`` refers to."""
    require(isinstance(name, str) and ":" in name, "task.factory", name, "like my_module:make_env")
    try:
        factory = resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"task.factory={name} could not be imported: {error}.") from error
    require(callable(factory), "task.factory", name, "a function or a class")
    return factory


def name_after(source: str) -> str:
    """A task's name from its factory or id: ``envs:KeyDoor``, ``key_door:make`` give key_door."""
    parts = [re.sub(r"(?<=[a-z])(?=[A-Z])", "_", part) for part in re.split("[:.]", source)]
    words = [re.sub(r"\W", "_", part).lower() for part in reversed(parts)]
    return next((word for word in words if not _GENERIC.fullmatch(word)), words[-1])


def parameters(factory: Any) -> list[str]:
    """The arguments that a function or a class names."""
    # A metaclass, such as that of TorchRL's environments, hides the constructor's signature.
    named = inspect.signature(factory.__init__ if inspect.isclass(factory) else factory).parameters
    return [
        name
        for name, parameter in named.items()
        if name != "self"
        and parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    ]


@contextmanager
def passing_kwargs(factory: Any, kwargs: Any) -> Iterator[None]:
    """Around a call of ``factory`` with ``task.kwargs``: name the one that is wrong or missing."""
    try:
        yield
    except TypeError as error:
        extra = re.search(r"unexpected keyword argument '(\w+)'", str(error))
        if extra and extra[1] in kwargs:
            raise unknown("task.kwargs name", extra[1], parameters(factory)) from error
        if kwargs and "takes no arguments" in str(error):
            raise unknown("task.kwargs name", next(iter(kwargs)), []) from error
        missing = re.search(r"missing \d+ required .* arguments?: '(\w+)'", str(error))
        if missing and missing[1] in parameters(factory):
            raise UserError(f"The environment needs +task.kwargs.{missing[1]}=VALUE.") from error
        raise
