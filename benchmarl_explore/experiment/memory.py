"""The memory that a run will need, checked before it is allocated."""

import math
from typing import Any

import psutil
import torch

from benchmarl_explore.algorithms import QmixPlusConfig
from benchmarl_explore.errors import UserError


def check_memory(experiment: Any) -> None:
    """Refuse a replay buffer that cannot fit, before any of it is allocated."""
    config = experiment.config
    if experiment.on_policy or config.buffer_device == "disk":
        return
    specs = [experiment.observation_spec] + [experiment.state_spec] * len(experiment.group_map)
    entries = sum(_entries(spec) for spec in specs if spec is not None)
    copies = 1 if isinstance(experiment.algorithm_config, QmixPlusConfig) else 2
    needed = 4 * entries * copies * config.off_policy_memory_size
    if torch.device(config.buffer_device).type == "cuda":
        available = torch.cuda.mem_get_info(config.buffer_device)[0]
    else:
        available = psutil.virtual_memory().available
    if needed > available:
        raise UserError(
            f"experiment.off_policy_memory_size={config.off_policy_memory_size} "
            f"needs {needed / 1e9:.1f} GB "
            f"and {available / 1e9:.1f} GB are free. "
            "Lower it, or set experiment.buffer_device=disk."
        )


def _entries(spec: Any) -> int:
    return sum(abs(math.prod(leaf.shape)) for leaf in spec.values(True, True))
