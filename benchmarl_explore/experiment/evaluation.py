"""Plays whole episodes without touching the state of training."""

from collections.abc import Callable
from typing import Any

import torch
from tensordict import TensorDictBase
from torchrl.envs import EnvBase

from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment import stepping
from benchmarl_explore.experiment.collector import Policy


def play(
    env: EnvBase, policy: Policy, max_steps: int, watch: Callable[[TensorDictBase], None] | None
) -> list[TensorDictBase]:
    """One episode from each environment of ``env``. ``watch`` sees the first one's states."""
    current, advance = env.reset(), stepping.stepper(env, restart=False)
    played: list[TensorDictBase] = []
    ended = torch.zeros(env.batch_size.numel(), dtype=torch.bool)
    if watch is not None:
        watch(current)
    while len(played) < max_steps and not ended.all():
        if watch is None or ended[0]:
            step, current = advance(policy(current))
        else:  # The last state has to be drawn before the reset.
            step = env.step(policy(current))
            watch(step["next"])
            current = env.step_mdp(step)
            current = env.maybe_reset(current) if getattr(advance, "restart", True) else current
        played.append(step)
        ended |= step.get(("next", "done")).flatten().cpu()
    batch: TensorDictBase = stepping.stack(played, env.ndim).reshape(-1, len(played))
    played.clear()
    done = batch.get(("next", "done")).reshape(batch.shape).long()
    first = done.cumsum(1) == done  # The steps of each environment's first episode.
    return list(batch[first].split(first.sum(1).tolist()))


def camera(experiment: Any, env: EnvBase, frames: list[Any]) -> Callable[[TensorDictBase], None]:
    """A ``watch`` for :func:`play` that appends a picture to ``frames``."""

    def watch(data: TensorDictBase) -> None:
        try:
            frames.append(type(experiment.task).render_callback(experiment, env, data))
        except Exception as error:  # Each renderer fails in its own way without a display.
            raise UserError(
                f"The task could not be drawn ({str(error).strip().splitlines()[0]}). "
                "If it needs a display, run under `xvfb-run`; or set experiment.render=false."
            ) from error

    return watch
