"""One round of collection and updates, in BenchMARL's order and with its callbacks."""

import gc
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from benchmarl.experiment import ExperimentConfig
from benchmarl.experiment.callback import Callback
from tensordict import TensorDictBase
from tensordict.nn import TensorDictSequential

from benchmarl_explore.algorithms import TeamLearner
from benchmarl_explore.experiment.finite import Diverged, check_finite
from benchmarl_explore.objectives.trainer import Trainer


@contextmanager
def tuned_process() -> Iterator[None]:
    """Process-wide settings that make training faster, for as long as it lasts."""
    # Adam's moments for dead units decay into denormals, on which a CPU is many times slower.
    torch.set_flush_denormal(True)
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise it
    # returns them to the system, and every bulk of batches pays for thousands of page faults.
    torch.empty(31 << 20, dtype=torch.uint8)
    gc.freeze()  # Spares the collector from scanning every imported object again and again.
    try:
        yield
    finally:
        gc.unfreeze()
        torch.set_flush_denormal(False)


def round_batch_up(config: ExperimentConfig, on_policy: bool) -> None:
    """Make a batch a whole number of steps of all the environments."""
    envs = config.n_envs_per_worker(on_policy)
    frames = math.ceil(config.collected_frames_per_batch(on_policy) / envs) * envs
    setattr(config, f"{'on' if on_policy else 'off'}_policy_collected_frames_per_batch", frames)


def collect_and_learn(experiment: Any) -> dict[str, float]:
    """Collect a batch and train each group on it. Returns the time that each part took."""
    config, on_policy, before = experiment.config, experiment.on_policy, experiment.total_frames
    full = config.collected_frames_per_batch(on_policy)
    wanted = min(full, config.get_max_n_frames(on_policy) - before)
    steps = math.ceil(wanted / config.n_envs_per_worker(on_policy))
    random = not on_policy and before < config.off_policy_init_random_frames

    start = time.perf_counter()
    with torch.set_grad_enabled(config.collect_with_grad):
        batch = experiment.collector.collect(steps, before, random)
    collected = time.perf_counter()
    experiment.total_frames += batch.numel()
    check_finite(batch, "The collected", experiment.total_frames)
    mean_return = experiment.logger.log_collection(
        batch, experiment.task, experiment.total_frames, experiment.n_iters_performed
    )
    if not math.isnan(mean_return):
        experiment.mean_return = mean_return
    experiment._on_batch_collected(batch)

    learning = time.perf_counter()
    for group in experiment.train_group_map:
        _learn(experiment, group, batch.detach(), batch.numel() / full)
    return {"collection_time": collected - start, "training_time": time.perf_counter() - learning}


def _learn(experiment: Any, group: str, batch: TensorDictBase, share: float) -> None:
    """Train ``group`` on a batch that is ``share`` of a full one."""
    config, on_policy, algorithm = experiment.config, experiment.on_policy, experiment.algorithm
    buffer = experiment.replay_buffers[group]
    if share < 1 and algorithm.has_rnn and not isinstance(algorithm, TeamLearner):
        return  # BenchMARL's recurrent buffers hold sequences of one length only.
    rows = batch.exclude(*experiment._get_excluded_keys(group)).to(config.train_device)
    rows = algorithm.process_batch(group, rows)
    if on_policy and share < 1:
        buffer.empty()
    buffer.extend((rows if algorithm.has_rnn else rows.reshape(-1)).to(buffer.storage.device))

    minibatches = math.ceil(
        config.train_batch_size(on_policy) / config.train_minibatch_size(on_policy)
    )
    updates = math.ceil(share * config.n_optimizer_steps(on_policy) * minibatches)
    if isinstance(trainer := experiment.losses[group], Trainer):
        hooked = any(
            type(c).on_train_step is not Callback.on_train_step for c in experiment.callbacks
        )
        hook = partial(experiment._on_train_step, group=group) if hooked else None
        losses = trainer.run_updates(updates, hook)
    else:
        losses = torch.stack([experiment._optimizer_loop(group) for _ in range(updates)])
    watched = [key for key in losses.keys() if key.startswith(("loss", "grad_norm"))]
    checked = losses.select(*sorted(watched, reverse=True))
    check_finite(checked, f"Group {group}'s", experiment.total_frames, Diverged)
    experiment.logger.log_training(group, losses, step=experiment.n_iters_performed)
    experiment._on_train_end(losses, group)

    policy = experiment.group_policies[group]
    explorer = policy[-1] if isinstance(policy, TensorDictSequential) else policy
    if hasattr(explorer, "eps"):
        experiment.logger.log(
            {f"train/{group}/epsilon": float(explorer.eps)}, experiment.n_iters_performed
        )
    if hasattr(explorer, "step"):
        explorer.step(batch.numel())
