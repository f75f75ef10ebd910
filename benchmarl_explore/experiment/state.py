"""Everything that a run needs in order to carry on as if it had never stopped."""

from typing import Any

from benchmarl_explore import migration
from benchmarl_explore.algorithms import TeamLearner
from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment import randomness, serialization
from benchmarl_explore.run_folder import FORMAT

COUNTERS = ("total_time", "total_frames", "n_iters_performed", "mean_return")


def capture(experiment: Any) -> dict[str, Any]:
    """The state of ``experiment`` between two iterations."""
    in_losses = isinstance(experiment.algorithm, TeamLearner)  # Our policies hold nothing more.
    state = {
        "format": FORMAT,
        "counters": {name: getattr(experiment, name) for name in COUNTERS},
        "policy": None if in_losses else experiment.policy.state_dict(),
        "collector": experiment.collector.state_dict(),
        "logger": experiment.logger.state_dict(),
        "random": randomness.get_state(),
        "team_sizes": {group: len(agents) for group, agents in experiment.group_map.items()},
        "groups": {},
    }
    for group, buffer in experiment.replay_buffers.items():
        keep_buffer = len(buffer) and not experiment.config.exclude_buffer_from_checkpoint
        optimizers = experiment.optimizers[group].items()
        state["groups"][group] = {
            "loss": experiment.losses[group].state_dict(),
            "optimizers": {name: optimizer.state_dict() for name, optimizer in optimizers},
            "target_counter": getattr(experiment.target_updaters[group], "counter", None),
            "buffer": serialization.buffer_state(buffer) if keep_buffer else None,
        }
    return state


def restore(experiment: Any, state: dict[str, Any], policy_only: bool) -> None:
    """Load a :func:`capture`, or only its networks and counters, as evaluation needs."""
    for name in COUNTERS:
        setattr(experiment, name, state["counters"][name])
    try:
        state = migration.checkpoint(state, experiment)
        if state["policy"] is not None:
            experiment.policy.load_state_dict(state["policy"])
        for group, loss in experiment.losses.items():
            loss.load_state_dict(state["groups"][group]["loss"])
    except (RuntimeError, KeyError) as error:
        raise UserError(
            f"The checkpoint is of another task, algorithm or model: {brief(error)}"
        ) from error
    if policy_only:
        return
    for group, saved in state["groups"].items():
        for name, optimizer in experiment.optimizers[group].items():
            optimizer.load_state_dict(saved["optimizers"][name])
        if saved["target_counter"] is not None:
            experiment.target_updaters[group].counter = saved["target_counter"]
        if saved["buffer"] is not None:
            serialization.load_buffer(experiment.replay_buffers[group], saved["buffer"])
    # An episode cannot go on in a replay that has lost its beginning.
    whole = all(saved["buffer"] is not None for saved in state["groups"].values())
    experiment.collector.load_state_dict(state["collector"] if whole else None)
    experiment.logger.rewind(experiment.n_iters_performed, state["logger"])


def brief(error: Exception) -> str:
    """The last line of torch's complaint about a state."""
    return str(error).splitlines()[-1].strip()[:160]
