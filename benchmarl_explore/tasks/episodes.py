"""The time limit of a user's environment, and the guard against episodes that never end."""

import torch
from tensordict import TensorDictBase
from torchrl.envs import Transform

from benchmarl_explore.errors import UserError
from benchmarl_explore.tasks.team_env import resetting

LONGEST_EPISODE = 20_000
"""With no ``task.max_steps``, an episode that lasts this long is taken never to end."""


def endless(evidence: str) -> UserError:
    """The error for an environment that has no time limit and needs one."""
    return UserError(
        f"{evidence}. "
        "Set task.max_steps to the length at which episodes should be cut, or above their "
        "longest if they do end."
    )


def too_long(steps: int = LONGEST_EPISODE) -> UserError:
    """The same, for an episode that has reached the guard."""
    return endless(f"An episode has not ended after {steps:,} steps")


class TimeLimit(Transform):
    """Truncates episodes at ``max_steps`` or, if that is None, refuses one of ``guard`` steps."""

    def __init__(self, max_steps: int | None, guard: int) -> None:
        super().__init__()
        self.max_steps, self.guard = max_steps, guard
        self.steps = torch.zeros((), dtype=torch.long)

    def _step(self, tensordict: TensorDictBase, next_tensordict: TensorDictBase) -> TensorDictBase:
        done = next_tensordict.get("done")
        self.steps = torch.where(done, 0, self.steps + 1)
        cut = self.steps >= (self.max_steps or self.guard)
        if cut.any():
            if self.max_steps is None:
                raise too_long(self.guard)
            for key in self.parent.done_keys:
                if (key if isinstance(key, str) else key[-1]) != "terminated":
                    flag = next_tensordict.get(key)
                    spread = cut.view(*cut.shape, *[1] * (flag.ndim - cut.ndim))
                    next_tensordict.set(key, flag | spread)
        return next_tensordict

    def _reset(
        self, tensordict: TensorDictBase, tensordict_reset: TensorDictBase
    ) -> TensorDictBase:
        self.steps = torch.where(resetting(self.parent, tensordict), 0, self.steps)
        return tensordict_reset
