"""Builds the part that a setting chooses: by ``_target_``, or by the name of a shipped one."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import instantiate
from omegaconf import BooleanNode, FloatNode, IntegerNode, ValidationError

from benchmarl_explore import schedules
from benchmarl_explore.errors import UserError, require, unknown

CONVERTERS: dict[Any, Any] = {bool: BooleanNode, int: IntegerNode, float: FloatNode}


def _checked(setting: str, value: Any, parameter: inspect.Parameter) -> Any:
    """``value`` as the parameter's type. On the command line ``no`` is text, which is true."""
    kind = parameter.annotation
    if kind is parameter.empty and isinstance(parameter.default, bool):
        kind = bool
    kind = {"bool": bool, "int": int, "float": float}.get(kind, kind) if kind else kind
    if kind not in CONVERTERS or (value is None and parameter.default is None):
        return value
    try:
        whole = kind is int and isinstance(value, float) and value.is_integer()
        return CONVERTERS[kind](int(value) if whole else value, is_optional=False)._value()
    except ValidationError as error:
        expected = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise UserError(f"{setting}={value} is not valid: it must be {expected}.") from error


def build(
    setting: str,
    choice: Any,
    base: Any,
    *arguments: Any,
    shipped: Mapping[str, Callable[..., Any]] | None = None,
) -> Any:
    """The part that ``choice`` describes.

    Args:
        setting: its name, for messages.
        choice: a key of ``shipped``, or a mapping of a ``_target_`` and its keyword arguments.
        base: the class of which the part must be an instance.
        arguments: what every part of this kind is given first.
        shipped: the parts that have short names.
    """
    if isinstance(choice, str) and shipped:
        if choice not in shipped:
            raise unknown(setting, choice, shipped)
        return shipped[choice](*arguments)
    named = isinstance(choice, Mapping) and "_target_" in choice
    require(named, setting, choice, " or ".join([*(shipped or ()), "a mapping with a _target_"]))
    try:
        make = instantiate(choice, _partial_=True, _convert_="all")
        parameters = inspect.signature(make.func).parameters
        known = list(parameters)[len(arguments) :]
        open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        for name, value in make.keywords.items():
            if name in known:
                make.keywords[name] = _checked(f"{setting}.{name}", value, parameters[name])
            elif not open_ended:
                raise unknown("setting", name, known, f"{setting}.")
        part = make(*arguments)
    except (InstantiationException, TypeError) as error:
        raise UserError(f"{setting}: {str(error).splitlines()[0]}") from error
    require(isinstance(part, base), f"{setting}._target_", choice["_target_"], f"a {base.__name__}")
    return part


def build_schedule(setting: str, choice: Any, frames: int, half_life: int) -> schedules.Schedule:
    """A schedule. ``linear`` reads ``frames``, and those that count episodes ``half_life``."""
    shipped: dict[str, Callable[[], schedules.Schedule]] = {
        "linear": partial(schedules.Linear, frames),
        "constant": lambda: schedules.constant,
        "run": lambda: schedules.whole_run,
        "rewarded_episodes": partial(schedules.RewardedEpisodes, half_life),
        "discoveries": partial(schedules.Discoveries, half_life),
        "discoveries_late": partial(schedules.Discoveries, half_life, fade=0.25),
        "shortfall": schedules.Shortfall,
    }
    return build(setting, choice, Callable, shipped=shipped)


def horizon(gamma: float, max_steps: int) -> float:
    """The steps that matter to a decision."""
    return 1 / (1 - gamma) if gamma < 1 else max_steps
