"""Stops a run at its first NaN or infinity."""

import math
from collections.abc import Collection

from tensordict import TensorDictBase

from benchmarl_explore.errors import UserError


class Diverged(UserError):
    """A loss or a gradient is not finite. That is the learner's result, and reports count it."""


def check_finite(
    data: TensorDictBase, source: str, frames: int, error: type[UserError] = UserError
) -> None:
    """Stop the run at the first NaN or infinity, before it reaches a checkpoint."""
    # What a step produced comes first: the rest of a batch only carries it forward.
    for key, value in sorted(data.items(True, True), key=lambda item: item[0][0] != "next"):
        name = key if isinstance(key, str) else ".".join(key)
        if (
            {"info", "episode_reward"} & set(name.split("."))
            or not value.is_floating_point()
            or not value.numel()
        ):
            continue
        if not all(map(math.isfinite, value.detach().aminmax())):
            raise error(
                f"{source} '{name}' is NaN or infinite by frame {frames}. "
                "The run has stopped, and its last checkpoint is from before that."
            )


def check_rewards(episode: TensorDictBase, groups: Collection[str], frames: int) -> None:
    """:func:`check_finite` for the rewards of an evaluation episode."""
    keys = [("next", "reward"), *(("next", group, "reward") for group in groups)]
    check_finite(episode.select(*keys, strict=False), "The evaluation's", frames)
