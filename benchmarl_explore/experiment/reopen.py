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
from benchmarl_explore.experiment import checkpoints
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
) -> ExploreExperiment:
    """The experiment of a run folder, at its newest checkpoint. ``run()`` continues it.

    Args:
        path: the run folder, or a folder above it that holds no other run.
        changes: new values of experiment settings that do not alter what is learnt.
        trust: the modules outside this package and BenchMARL that the run may import.
        callbacks: callbacks are code, so they are not stored. Pass them again.
        read_only: load the policy alone, and write nothing.
    """
    folder = run_folder.find_run(Path(path).expanduser()).resolve()
    record = run_folder.read_record(folder)
    try:
        parts = Decoder(trust)(record["experiment"])
        config = parts["config"]
    except (KeyError, TypeError) as error:
        raise UserError(f"{folder / run_folder.RECORD} is damaged: {error!r}.") from error
    changes = with_one_length(changes or {})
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
    restore_file = (
        str(checkpoints.latest(folder)) if read_only else checkpoints.resume_point(folder)
    )
    parts["config"] = replace(config, save_folder=None, restore_file=restore_file, **changes)
    return ExploreExperiment(**parts, callbacks=callbacks, folder=folder, read_only=read_only)
