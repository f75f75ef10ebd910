"""Everything that a run needs in order to carry on as if it had never stopped."""

from typing import Any

import torch

from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment import randomness, serialization
from benchmarl_explore.objectives.learner import TaskLoss
from benchmarl_explore.run_folder import FORMAT

COUNTERS = ("total_time", "total_frames", "n_iters_performed", "mean_return")


def capture(experiment: Any) -> dict[str, Any]:
    """The state of ``experiment`` between two iterations."""
    state = {
        "format": FORMAT,
        "counters": {name: getattr(experiment, name) for name in COUNTERS},
        "policy": experiment.policy.state_dict(),
        "collector": experiment.collector.state_dict(),
        "logger": experiment.logger.state_dict(),
        "random": randomness.get_state(),
        "groups": {},
    }
    for group, buffer in experiment.replay_buffers.items():
        keep_buffer = len(buffer) and not experiment.config.exclude_buffer_from_checkpoint
        state["groups"][group] = {
            "loss": experiment.losses[group].state_dict(),
            "optimizers": {k: own.state_dict() for k, own in experiment.optimizers[group].items()},
            "target_counter": getattr(experiment.target_updaters[group], "counter", None),
            "buffer": serialization.buffer_state(buffer) if keep_buffer else None,
        }
    return state


def restore_policy(experiment: Any, state: dict[str, Any]) -> None:
    """Load the networks and counters, which is all that evaluation needs."""
    for name in COUNTERS:
        setattr(experiment, name, state["counters"][name])
    try:
        experiment.policy.load_state_dict(state["policy"])
        for group, loss in experiment.losses.items():
            loss.load_state_dict(state["groups"][group]["loss"])
    except (RuntimeError, KeyError) as error:
        raise UserError(
            f"The checkpoint is of another task, algorithm or model: {_brief(error)}"
        ) from error


def restore_training(experiment: Any, state: dict[str, Any]) -> None:
    """Load the rest."""
    groups = state["groups"]
    for group, own in groups.items():
        for name, optimizer in experiment.optimizers[group].items():
            optimizer.load_state_dict(own["optimizers"][name])
        if own["target_counter"] is not None:
            experiment.target_updaters[group].counter = own["target_counter"]
        if own["buffer"] is not None:
            serialization.load_buffer(experiment.replay_buffers[group], own["buffer"])
    # An episode cannot go on in a replay that has lost its beginning.
    whole = all(own["buffer"] is not None for own in groups.values())
    experiment.collector.load_state_dict(state["collector"] if whole else None)
    experiment.logger.rewind(experiment.n_iters_performed, state["logger"])


@torch.no_grad()
def warm_start(experiment: Any, state: dict[str, Any]) -> None:
    """Take another run's policy and value networks, and none of its progress."""
    try:
        for group, loss in experiment.losses.items():
            weights = state["groups"][group]["loss"]
            if isinstance(loss, TaskLoss):  # Any of our algorithms can start from any other.
                prefix = "exploiter."
                weights = {
                    k.removeprefix(prefix): v for k, v in weights.items() if k.startswith(prefix)
                }
                loss = loss.exploiter
            loss.load_state_dict(weights)
    except (RuntimeError, KeyError) as error:
        raise UserError(
            f"init_from needs a run with the same agents, model and mixer: {_brief(error)}"
        ) from error


def _brief(error: Exception) -> str:
    return str(error).splitlines()[-1].strip()[:160]
