"""Refuses bad settings before training."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import torch
from benchmarl.algorithms.common import AlgorithmConfig
from benchmarl.environments import TaskClass
from benchmarl.experiment import ExperimentConfig

from benchmarl_explore.algorithms import QmixPlusConfig
from benchmarl_explore.errors import (
    UserError,
    require,
    require_not_negative,
    require_positive,
    require_share,
)

MOST_ENVS = 100_000
LOGGERS = ("csv", "tensorboard", "wandb", "mlflow")
POSITIVE = [
    "lr",
    "adam_eps",
    "polyak_tau",
    "hard_target_update_frequency",
    "evaluation_interval",
    "evaluation_episodes",
    "on_policy_collected_frames_per_batch",
    "on_policy_n_envs_per_worker",
    "on_policy_n_minibatch_iters",
    "on_policy_minibatch_size",
    "off_policy_collected_frames_per_batch",
    "off_policy_n_envs_per_worker",
    "off_policy_n_optimizer_steps",
    "off_policy_train_batch_size",
    "off_policy_memory_size",
]
POSITIVE_OR_NULL = ["max_n_frames", "max_n_iters", "clip_grad_val", "keep_checkpoints_num"]
SHARES = [
    "gamma",
    "polyak_tau",
    "exploration_eps_init",
    "exploration_eps_end",
    "off_policy_prb_beta",
]
NOT_NEGATIVE = [
    "checkpoint_interval",
    "off_policy_init_random_frames",
    "exploration_anneal_frames",
    "off_policy_prb_alpha",
]


def check_settings(config: ExperimentConfig, algorithm: AlgorithmConfig, task: TaskClass) -> None:
    """Refuse what cannot work, naming the setting."""
    present = [name for name in POSITIVE_OR_NULL if getattr(config, name) is not None]
    require_positive(config, "experiment", *POSITIVE, *present)
    require_share(config, "experiment", *SHARES)
    require_not_negative(config, "experiment", *NOT_NEGATIVE)
    for name in (
        "evaluation_episodes",
        "on_policy_n_envs_per_worker",
        "off_policy_n_envs_per_worker",
    ):
        count = getattr(config, name)
        require(count <= MOST_ENVS, f"experiment.{name}", count, f"at most {MOST_ENVS:,}")
    limited = config.max_n_frames or config.max_n_iters
    require(bool(limited), "experiment.max_n_frames", None, "set when max_n_iters is not")
    if not algorithm.on_policy():
        least = max(
            config.off_policy_collected_frames_per_batch, config.off_policy_train_batch_size
        )
        size, n_envs = config.off_policy_memory_size, config.off_policy_n_envs_per_worker
        require(
            size >= least, "experiment.off_policy_memory_size", size, f"at least a batch, {least}"
        )
        fits = f"at most experiment.off_policy_memory_size, {size}"
        require(n_envs <= size, "experiment.off_policy_n_envs_per_worker", n_envs, fits)
    for name in ("sampling_device", "train_device", "buffer_device"):
        device = getattr(config, name)
        usable = (name, device) == ("buffer_device", "disk") or _device_exists(device)
        require(usable, f"experiment.{name}", device, "a device that this machine has, such as cpu")
    for logger in config.loggers:
        require(logger in LOGGERS, "experiment.loggers", logger, f"one of {', '.join(LOGGERS)}")
        if find_spec(logger) is None:
            raise UserError(
                f"experiment.loggers names {logger}: run `pip install {logger}` or drop it."
            )
    if isinstance(algorithm, QmixPlusConfig):
        algorithm.validate()
        device = config.train_device
        require(device != "mps", "experiment.train_device", device, "one with float64: cpu or cuda")
    elif config.off_policy_use_prioritized_replay_buffer and find_spec("torchrl._torchrl"):
        _check_prioritized()
    _check_task(algorithm, task)


def check_arguments(
    seed: int, threads: int | None, stop_at: float | None, config: ExperimentConfig
) -> None:
    """The same for the settings of a run that belong to no config."""
    require(0 <= seed < 2**32, "seed", seed, "between 0 and 2**32")
    require(threads is None or threads > 0, "threads", threads, "positive")
    if stop_at is not None:
        number = isinstance(stop_at, int | float) and math.isfinite(stop_at)
        require(number, "stop_at", stop_at, "a score, such as 0.95")
        require(config.evaluation, "stop_at", stop_at, "null with experiment.evaluation=false")


def _device_exists(name: str) -> bool:
    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError):
        return False
    return True


def _check_prioritized() -> None:
    try:
        import torchrl._torchrl  # noqa: F401
    except ImportError as error:
        raise UserError(
            "experiment.off_policy_use_prioritized_replay_buffer needs TorchRL's C++ extension for "
            "stock algorithms, and it does not load with this torch. Use qmix_plus, or turn it off."
        ) from error


def _check_task(algorithm: AlgorithmConfig, task: TaskClass) -> None:
    name = f"{task.env_name()}/{task.name.lower()}"
    discrete = task.supports_discrete_actions() and algorithm.supports_discrete_actions()
    if not (
        discrete or (task.supports_continuous_actions() and algorithm.supports_continuous_actions())
    ):
        kind, instead = (
            ("discrete", "qmix_plus")
            if task.supports_discrete_actions()
            else ("continuous", "masac")
        )
        raise UserError(
            f"task={name} has only {kind} actions, which this algorithm cannot use. "
            f"Choose another task, or algorithm={instead}."
        )


@contextmanager
def building(what: str) -> Iterator[None]:
    """BenchMARL and torch check a model's settings while building it. Pass on what they say."""
    try:
        yield
    except UserError:
        raise
    except (ValueError, ImportError, RuntimeError) as error:
        raise UserError(f"Cannot build {what}: {str(error).strip().splitlines()[0]}") from error
