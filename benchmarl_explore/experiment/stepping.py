"""Steps environments without the cost of TorchRL's transforms, where their effect is known."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from tensordict import TensorDict, TensorDictBase
from tensordict.utils import NestedKey, expand_as_right
from torch import Tensor
from torchrl.envs import (
    Compose,
    EnvBase,
    InitTracker,
    RewardSum,
    TensorDictPrimer,
    Transform,
    TransformedEnv,
)
from torchrl.envs.batched_envs import BatchedEnvBase

from benchmarl_explore.tasks.episodes import TimeLimit
from benchmarl_explore.tasks.groups import RefuseOpponents
from benchmarl_explore.tasks.outcome import Outcome

Step = Callable[[TensorDictBase], tuple[TensorDictBase, TensorDictBase]]
Key = tuple[str, ...]
MONITORS = (Outcome, TimeLimit, RefuseOpponents)
"""Our transforms, which look at a step before the reset and may change its flags."""


def stepper(env: EnvBase, restart: bool = True) -> Step:
    """The fastest equivalent of ``env.step_and_maybe_reset``.

    Without ``restart`` only each environment's first episode is wanted. Our environments whose
    class sets ``steps_past_end`` are then not reset, and what follows an end means nothing.
    """
    direct = (
        isinstance(env, TransformedEnv)
        and not isinstance(env.base_env, BatchedEnvBase)
        and env.ndim == 1
        and env.reset_keys == ["_reset"]
        and all(_is_known(transform, env.base_env) for transform in _transforms(env.transform))
    )
    return DirectStep(env, restart) if direct else env.step_and_maybe_reset


def stack(steps: Sequence[Any], dim: int) -> Any:
    """``torch.stack``, without checking each entry of each step against its TensorDict."""
    first = steps[0]
    if type(first) is not TensorDict:
        return torch.stack(list(steps), dim)
    rows = [dict(step.items()) for step in steps]
    if any(row.keys() != rows[0].keys() for row in rows):
        return torch.stack(list(steps), dim)
    entries = {key: stack([row[key] for row in rows], dim) for key in rows[0]}
    return TensorDict(entries, (*first.shape[:dim], len(steps), *first.shape[dim:]), first.device)


def _transforms(transform: Transform) -> list[Transform]:
    if type(transform) is not Compose:
        return [transform]
    return [leaf for part in transform for leaf in _transforms(part)]


def _is_known(transform: Transform, base: EnvBase) -> bool:
    """Whether :class:`DirectStep` can stand in for it. A subclass may do anything."""
    if type(transform) is TensorDictPrimer:
        defaults = transform.default_value
        zero = isinstance(defaults, dict) and all(value == 0 for value in defaults.values())
        return zero and not transform.random and not transform.call_before_env_reset
    if type(transform) in (TimeLimit, RefuseOpponents):  # They are applied as outcomes are.
        return hasattr(transform.parent.base_env, "steps_past_end")
    if isinstance(transform, MONITORS):  # They need ``_step``, whose output TorchRL may complete.
        return _steps_past_end(base)
    return type(transform) in (RewardSum, InitTracker)


def _steps_past_end(base: EnvBase) -> bool:
    return bool(getattr(type(base), "steps_past_end", False))


def _key(key: NestedKey) -> Key:
    return (key,) if isinstance(key, str) else key


def _set(data: TensorDictBase, key: Key, value: Tensor) -> None:
    """``data.set`` without its checks of shape and device."""
    data._set_tuple(key, value, inplace=False, validated=True)


class DirectStep:
    """Steps the base of a ``TransformedEnv``, and writes what its transforms would.

    Those are the sums of rewards and the policies' memories, which are carried from step to step
    and are zero when an episode starts, the flag of a first step, and what ``MONITORS`` add.
    """

    def __init__(self, env: TransformedEnv, restart: bool) -> None:
        self.base = env.base_env
        self.restart = restart or not _steps_past_end(self.base)
        self.reward_keys, self.action_keys = env.reward_keys, env.action_keys
        self.sums: list[tuple[Key, Key]] = []
        self.memories: list[Key] = []
        self.first_flags: list[Key] = []
        self.monitors: list[Transform] = []
        self.leftovers: list[Key] | None = None
        for transform in _transforms(env.transform):
            if isinstance(transform, RewardSum):
                self.sums += zip(
                    map(_key, transform.in_keys), map(_key, transform.out_keys), strict=True
                )
            elif isinstance(transform, TensorDictPrimer):
                self.memories += map(_key, transform.primers.keys(True, True))
            elif isinstance(transform, InitTracker):
                self.first_flags += map(_key, transform.init_keys)
            else:
                self.monitors.append(transform)

    def __call__(self, data: TensorDictBase) -> tuple[TensorDictBase, TensorDictBase]:
        """The transition that follows the actions in ``data``, and the policy's next input."""
        written = data.pop("next", None)
        after, current = self._advance(data)
        done = after.get("done")
        restarting = self.restart and bool(done.any())
        carried = {total: data.get(total) + after.get(reward) for reward, total in self.sums}
        if written is not None:
            for key, value in written.items(True, True):
                if after.get(key, None) is None:
                    _set(after, _key(key), value)
        for key in self.memories:
            value = after.get(key, None)
            carried[key] = data.get(key) if value is None else value
        for key, value in carried.items():
            _set(after, key, value)
            _set(current, key, _cleared(value, done) if restarting else value)
        for key in self.first_flags:
            _set(after, key, torch.zeros_like(done))
            _set(current, key, done.clone())
        if self.leftovers is None:
            known = {*current.keys(True, True), *self.action_keys, *self.reward_keys}
            keys = data.exclude("next").keys(True, True)
            self.leftovers = [_key(key) for key in keys if key not in known]
        # TorchRL hands a policy its other outputs back, and clears them only in a partial reset.
        for key in self.leftovers:
            value = data.get(key)
            _set(current, key, _cleared(value, done) if restarting and not done.all() else value)
        return data, current

    def _advance(self, data: TensorDictBase) -> tuple[TensorDictBase, TensorDictBase]:
        """Step into ``data["next"]`` and reset. Monitors look between the two."""
        if self.restart and not self.monitors:
            data, current = self.base.step_and_maybe_reset(data)
            return data.get("next"), current
        after = self.base._step(data)
        for monitor in self.monitors:
            after = monitor._step(data, after)
        _set(data, ("next",), after)
        current, done = after.exclude(*self.reward_keys).copy(), after.get("done")
        if not (self.restart and done.any()):
            return after, current
        request = TensorDict({"_reset": done}, data.batch_size)
        start = self.base._reset(request)
        for monitor in self.monitors:
            start = monitor._reset(request, start)
        return after, start.where(done[:, 0], current)


def _cleared(value: Tensor, done: Tensor) -> Tensor:
    return value.masked_fill(expand_as_right(done[:, 0], value), 0)
