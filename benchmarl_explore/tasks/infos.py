"""The numbers that an environment reports in ``info``, as metrics."""

import math
from collections.abc import Sequence

import torch
from tensordict import TensorDictBase

SUCCESS = ("info", "success")
"""Where an environment says, at an episode's last step, whether the team succeeded."""


def info_metrics(steps: Sequence[TensorDictBase], prefix: str) -> dict[str, float]:
    """Each number's mean over ``steps`` and, as ``NAME_final``, over those that end an episode.

    NaN marks a step that did not report the number, and is left out.
    """
    metrics = {}
    done = torch.cat([part.get(("next", "done")).reshape(-1) for part in steps])
    for key in steps[0].get("next").keys(True, True):
        if isinstance(key, tuple) and "info" in key[:-1] and key != SUCCESS:
            parts = [part.get(("next", *key)).reshape(part.numel(), -1) for part in steps]
            values, name = torch.cat(parts).detach().float(), "/".join((prefix, *key))
            metrics[name] = float(values.nanmean())
            metrics[f"{name}_final"] = float(values[done].nanmean())
    return {name: value for name, value in metrics.items() if not math.isnan(value)}
