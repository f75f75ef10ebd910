"""Rebuilds an experiment from its run folder."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import torch
from benchmarl.experiment import ExperimentConfig
from benchmarl.experiment.callback import Callback

from benchmarl_explore import run_folder
from benchmarl_explore.errors import UserError, unknown
from benchmarl_explore.experiment import checkpoints, task_keys
from benchmarl_explore.experiment.experiment import ExploreExperiment
from benchmarl_explore.experiment.record import Decoder

DEVICES = ("sampling_device", "train_device", "buffer_device")
CHANGEABLE = (
    *DEVICES,
    *("max_n_frames", "max_n_iters", "parallel_collection", "render", "loggers"),
    *("evaluation", "evaluation_interval", "evaluation_episodes", "evaluation_static"),
    *("checkpoint_interval", "checkpoint_at_end", "keep_checkpoints_num"),
    *("exclude_buffer_from_checkpoint", "project_name", "wandb_extra_kwargs"),
)


def with_one_length(changes: Mapping[str, Any]) -> dict[str, Any]:
    """``changes``, in which a length in frames replaces one in iterations, and the other way."""
    lengths = dict.fromkeys(("max_n_frames", "max_n_iters"))
    return {**lengths, **changes} if any(map(changes.get, lengths)) else dict(changes)


def recorded_config(folder: Path) -> ExperimentConfig:
    """The experiment settings that a run has now."""
    return Decoder(())(run_folder.read_record(folder)["experiment"]["config"])


def open_run(
    path: str | Path,
    changes: Mapping[str, Any] | None = None,
    trust: Collection[str] = (),
    callbacks: list[Callback] | None = None,
    read_only: bool = False,
    best: bool = False,
    task_changes: Mapping[str, Any] | None = None,
) -> ExploreExperiment:
    """The experiment of a run folder, at its newest checkpoint. ``run()`` continues it.

    Args:
        path: the run folder, or a folder above it that holds no other run.
        changes: new values of experiment settings that do not alter what is learnt, or ``stop_at``.
        trust: the modules outside this package and BenchMARL that the run may import.
        callbacks: callbacks are code, so they are not stored. Pass them again.
        read_only: load the policy alone, and write nothing.
        best: take the policy of the best evaluation. It implies ``read_only``.
        task_changes: play on the task with these settings, as in ``{"kwargs": {"size": 11}}``.
            It implies ``read_only``.
    """
    read_only = read_only or best or bool(task_changes)
    folder = run_folder.find_run(Path(path).expanduser()).resolve()
    record = run_folder.read_record(folder)
    try:
        parts = Decoder(trust)(record["experiment"])
        config = parts["config"]
    except (KeyError, TypeError) as error:
        raise UserError(f"{folder / run_folder.RECORD} is damaged: {error!r}.") from error
    changes = with_one_length(changes or {})
    if "stop_at" in changes:
        parts["stop_at"] = changes.pop("stop_at")
    for name in changes:
        if name not in (known := [field.name for field in fields(config)]):
            raise unknown("experiment setting", name, known)
        if name not in CHANGEABLE:
            raise UserError(
                f"experiment.{name} cannot change in a run: start a new one with init_from."
            )
    if not torch.cuda.is_available():
        changes = {name: "cpu" for name in DEVICES if "cuda" in getattr(config, name)} | changes
    if read_only:
        changes |= {"buffer_device": "cpu", "loggers": [], "create_json": False}
        restore_file: str | None = str((checkpoints.best if best else checkpoints.latest)(folder))
    else:
        restore_file = checkpoints.resume_point(folder)
    parts["config"] = replace(config, save_folder=None, restore_file=restore_file, **changes)
    parts |= {"callbacks": callbacks, "folder": folder, "read_only": read_only}
    return _on_changed_task(parts, task_changes) if task_changes else ExploreExperiment(**parts)


def _on_changed_task(parts: dict[str, Any], changes: Mapping[str, Any]) -> ExploreExperiment:
    """An untrained experiment on the changed task, in which the trained policy acts.

    So the state, which only the mixer and the bonuses read, is free to change its size.
    """
    trained = ExploreExperiment(**parts)
    trained.close()
    task = type(parts["task"])(parts["task"].name, _merged(parts["task"].config, changes))
    config = replace(parts["config"], restore_file=None)
    untrained: dict[str, Any] = {"task": task, "config": config, "init_from": None}
    with task_keys.all_read(task, trained=parts["task"].config):
        changed = ExploreExperiment(**parts | untrained)
    if (before := _interface(trained)) != (after := _interface(changed)):
        changed.close()
        name = next(name for name in before | after if before.get(name) != after.get(name))
        raise UserError(
            f"The policy does not fit the changed task: {name} was {before.get(name, 'absent')} "
            f"and is now {after.get(name, 'absent')}."
        )
    for name in ("policy", "group_policies", "actor", "total_frames"):
        setattr(changed, name, getattr(trained, name))
    return changed


def _merged(config: Any, changes: Any) -> Any:
    if not (isinstance(config, Mapping) and isinstance(changes, Mapping)):
        return changes
    return {**config, **{key: _merged(config.get(key), value) for key, value in changes.items()}}


def _interface(experiment: ExploreExperiment) -> dict[str, str]:
    """The shapes that a policy depends on, in words."""
    found = {}
    for spec in (experiment.observation_spec, experiment.action_spec):
        for key, leaf in spec.items(True, True):
            choices = f" with {leaf.space.n} choices" if hasattr(leaf.space, "n") else ""
            found[".".join(key)] = f"of shape {list(leaf.shape)}{choices}"
    return found
