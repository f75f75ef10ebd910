"""The memory that a run will need, checked before it is allocated."""

import math
import shutil
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import torch

from benchmarl_explore.algorithms import QmixPlusConfig
from benchmarl_explore.errors import UserError
from benchmarl_explore.tasks import ExploreTask

ENVS_BUILT_UNCHECKED = 256
"""With more evaluation episodes than this, one environment is built first to size the rest."""
OBJECT_BYTES = 20_000
"""The Python objects of one environment, of one episode, or of one step of a batch of them."""
PROCESS_BYTES = 300_000_000
"""A worker process that has imported torch."""


class Allocation(NamedTuple):
    """One large use of memory.

    Attributes:
        size: in bytes.
        device: a torch device, or ``disk``.
        advice: the settings that decide the size, and what to do about them.
    """

    size: int
    device: str
    advice: str


def _bytes(*specs: Any, itemsize: int | None = None) -> int:
    leaves = (leaf for spec in specs if spec is not None for leaf in spec.values(True, True))
    return sum(abs(math.prod(leaf.shape)) * (itemsize or leaf.dtype.itemsize) for leaf in leaves)


def estimate_memory(experiment: Any) -> dict[str, Allocation]:
    """What ``replay``, ``collection``, ``updates`` and ``evaluation`` need, by those names.

    Observations count in their own dtype. Networks and bonuses are left out.

    Args:
        experiment: needs only its configs and what BenchMARL's ``_setup_task`` gives it.
    """
    config, on_policy = experiment.config, experiment.on_policy
    kind = f"experiment.{'on' if on_policy else 'off'}_policy"
    ours = isinstance(experiment.algorithm_config, QmixPlusConfig)
    inputs = [experiment.observation_spec] + [experiment.state_spec] * len(experiment.group_map)
    n_agents = sum(map(len, experiment.group_map.values()))
    seen = _bytes(*inputs, experiment.action_mask_spec)
    rest = _bytes(experiment.action_spec) + 8 * n_agents + 8  # Rewards and flags.
    frame, floats = 2 * seen + rest, _bytes(*inputs, itemsize=4)  # A frame holds the next one too.

    task, longest = experiment.task, experiment.max_steps
    longest = task.expected_steps(experiment.test_env) if isinstance(task, ExploreTask) else longest
    steps = int(longest)
    limit = f" with episodes of up to {steps:,} steps (task.max_steps)"
    n_envs, size = config.n_envs_per_worker(on_policy), config.replay_buffer_memory_size(on_policy)
    batch = config.collected_frames_per_batch(on_policy)
    minibatch = config.train_minibatch_size(on_policy)
    batched = bool(experiment.test_env.batch_size)
    each_env = PROCESS_BYTES if config.parallel_collection and not batched else OBJECT_BYTES
    episodes = config.evaluation_episodes
    played = steps if config.evaluation else 0
    shortest = n_envs * steps if ours else 0  # Each environment's episode has to fit.
    # Steps are held once as they are played, and once more when they are stacked.
    return {
        "replay": Allocation(
            max(size, shortest) * (seen + rest if ours else frame),
            config.train_device if on_policy else config.buffer_device,
            f"Lower {kind}_n_envs_per_worker={n_envs}{limit}."
            if shortest > size
            else f"Lower {kind}_collected_frames_per_batch={size}."
            if on_policy
            else f"Lower {kind}_memory_size={size}, or set experiment.buffer_device=disk.",
        ),
        "collection": Allocation(
            batch * (2 * frame + floats) + n_envs * each_env + batch // n_envs * OBJECT_BYTES,
            config.sampling_device,
            f"Lower {kind}_collected_frames_per_batch={batch} "
            f"or {kind}_n_envs_per_worker={n_envs}.",
        ),
        "updates": Allocation(
            minibatch * (frame + 4 * floats),
            config.train_device,
            f"Lower {kind}_{'minibatch' if on_policy else 'train_batch'}_size={minibatch}.",
        ),
        "evaluation": Allocation(
            episodes * OBJECT_BYTES + played * (episodes * 2 * frame + OBJECT_BYTES),
            config.sampling_device,
            f"Lower experiment.evaluation_episodes={episodes}{limit}.",
        ),
    }


def available_memory(device: str, folder: Path) -> int:
    """The free bytes of a device, within a container's or job's limit, or of ``folder``'s disk."""
    if device == "disk":
        return shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    if torch.device(device).type == "cuda":
        return int(torch.cuda.mem_get_info(device)[0])
    free = [psutil.virtual_memory().available]
    for file in Path("/proc/self").glob("cgroup"):
        group = Path("/sys/fs/cgroup", file.read_text().rpartition(":")[2].strip("/\n"))
        files = (f for parent in (group, *group.parents) for f in parent.glob("memory.max"))
        limits = (f.read_text().strip() for f in files)
        used = psutil.Process().memory_info().rss
        free += [int(limit) - used for limit in limits if limit.isdigit()]
    return min(free)


def check_memory(experiment: Any) -> None:
    """Refuse a run that cannot fit, naming the settings of its largest part."""
    parts = estimate_memory(experiment)
    if experiment.directory.read_only:
        parts = {"evaluation": parts["evaluation"]}
    for device in sorted({part.device for part in parts.values()}):
        sizes = {name: part.size for name, part in parts.items() if part.device == device}
        needed, free = sum(sizes.values()), available_memory(device, experiment.folder_name)
        if needed > free:
            largest = max(sizes, key=sizes.__getitem__)
            raise UserError(
                f"This run needs {needed / 1e9:,.1f} GB on {device}, {sizes[largest] / 1e9:,.1f} "
                f"of them for {largest}, and {free / 1e9:,.1f} are free. {parts[largest].advice}"
            )
