"""``benchmarl resume``: finishes a run, or what is left of a sweep."""

import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

import joblib
import yaml
from benchmarl.experiment import ExperimentConfig
from hydra import compose, initialize_config_dir
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf, open_dict
from omegaconf.errors import OmegaConfBaseException

from benchmarl_explore import run_folder, yaml_files
from benchmarl_explore.commands import jobs
from benchmarl_explore.commands.train import train
from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment import ExploreExperiment, open_run
from benchmarl_explore.experiment.record import Decoder

Start = Callable[[], ExploreExperiment]


def parse_changes(overrides: Sequence[str]) -> dict[str, Any]:
    """``experiment.NAME=VALUE`` arguments as typed values by name."""
    for override in overrides:
        if not override.startswith("experiment.") or "=" not in override:
            raise UserError(f"'{override}' is not of the form experiment.NAME=VALUE.")
    try:
        given = OmegaConf.from_dotlist([item.removeprefix("experiment.") for item in overrides])
        typed = OmegaConf.to_container(
            OmegaConf.merge(OmegaConf.structured(ExperimentConfig), given)
        )
    except OmegaConfBaseException as error:
        raise UserError(f"experiment.{error.full_key}: {str(error).splitlines()[0]}") from error
    return {str(name): cast(dict[Any, Any], typed)[name] for name in given}


def _start_job(overrides: list[str], folder: Path, trust: Sequence[str]) -> ExploreExperiment:
    with initialize_config_dir(str(yaml_files.CONF), version_base="1.3"):
        cfg = compose("run", overrides, return_hydra_config=True)
    task = cfg.hydra.runtime.choices.task
    with open_dict(cfg):
        del cfg["hydra"]
    Decoder(trust).check(OmegaConf.to_container(cfg, resolve=True))
    folder.mkdir(exist_ok=True)
    return jobs.open_job(cfg, task, folder)


def _never_started(path: Path, overrides: Sequence[str], trust: Sequence[str]) -> dict[str, Start]:
    """The jobs of the sweeps below ``path`` that have no run folder."""
    starts: dict[str, Start] = {}
    for file in path.rglob("multirun.yaml"):
        hydra = yaml.safe_load(file.read_bytes())["hydra"]
        params = hydra["sweeper"].get("params") or {}  # The command line takes precedence.
        given = [f"{key}={value}" for key, value in params.items()] + hydra["overrides"]["task"]
        plain = hydra["sweeper"]["_target_"].endswith("BasicSweeper")
        ours = (
            hydra["job"]["config_name"] == "run" and hydra["sweep"]["subdir"] == "${hydra.job.num}"
        )
        if not (plain and ours):
            continue
        parsed = OverridesParser.create().parse_overrides(given)
        # Hydra stores its own settings elsewhere. Here, a search path would import a package.
        if any("hydra" in f"{own.key_or_group} {own.package}" for own in parsed):
            raise UserError(f"{file} sets hydra.* for its jobs, which could run code.")
        (planned,) = BasicSweeper.split_arguments(parsed, None)
        for number, own in enumerate(planned):
            folder = file.parent / str(number)
            if not any(folder.glob(".job_*")) and not any(folder.glob(f"*/{run_folder.RECORD}")):
                starts[f"{folder} ({' '.join(own)})"] = partial(
                    _start_job, [*own, *overrides], folder, trust
                )
    return starts


def _succeeds(start: Start, label: str) -> bool:
    try:
        jobs.run_in_sweep(start, label)
    except Exception:  # It has been reported, and the other runs go on.
        return False
    return True


def main(path: Path, overrides: Sequence[str], trust: Sequence[str]) -> None:
    """Continue whatever is unfinished at or below ``path``."""
    if trust:
        sys.path.append(os.getcwd())
    changes, runs = parse_changes(overrides), run_folder.find_runs(path)
    starts = _never_started(path, overrides, trust)
    if not starts and len(runs) < 2:
        train(open_run(path, changes, trust))
        return
    longer = {"max_n_frames", "max_n_iters"} & set(changes)
    unfinished = [run for run in runs if longer or not run_folder.read_summary(run).get("finished")]
    print(
        f"{len(runs) - len(unfinished)} finished, {len(unfinished)} to continue, "
        f"{len(starts)} to start."
    )
    starts = {str(run): partial(open_run, run, changes, trust) for run in unfinished} | starts
    with jobs.sweeping():
        outcomes = joblib.Parallel(-1)(
            joblib.delayed(_succeeds)(start, k) for k, start in starts.items()
        )
    if not all(outcomes):
        raise UserError(f"{outcomes.count(False)} of {len(outcomes)} runs failed, as listed above.")
