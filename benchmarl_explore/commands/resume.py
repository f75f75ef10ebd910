"""``benchmarl resume``: finishes a run, or what is left of a sweep."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any, cast

import joblib
from benchmarl.experiment import ExperimentConfig
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from benchmarl_explore import run_folder
from benchmarl_explore.commands import jobs, sweeps
from benchmarl_explore.commands.overrides import explained
from benchmarl_explore.commands.train import train
from benchmarl_explore.errors import UserError
from benchmarl_explore.experiment import open_run
from benchmarl_explore.experiment.record import Decoder
from benchmarl_explore.experiment.reopen import with_one_length

Work = Callable[[], float | None]


def parse_changes(overrides: Sequence[str]) -> dict[str, Any]:
    """``experiment.NAME=VALUE`` and ``stop_at=VALUE`` arguments as typed values by name."""
    goals = [item for item in overrides if item.startswith("stop_at=")]
    overrides = [item for item in overrides if item not in goals]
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
    changes = {str(name): cast(dict[Any, Any], typed)[name] for name in given}
    return changes | cast(dict[str, Any], OmegaConf.to_container(OmegaConf.from_dotlist(goals)))


def _continue(
    path: Path, changes: dict[str, Any], trust: Sequence[str], progress: bool = False
) -> None:
    train(open_run(path, changes, trust), progress)


def _never_started(
    path: Path, changes: dict[str, Any], trust: Sequence[str]
) -> tuple[dict[str, Work], dict[str, Exception]]:
    """The jobs of the sweeps below ``path`` that have no run, and those that cannot be read."""
    starts: dict[tuple[Path, str], tuple[str, Work]] = {}
    failures: dict[str, Exception] = {}

    @contextmanager
    def surviving(label: str) -> Iterator[None]:
        try:
            with explained():
                yield
        except (UserError, OSError) as error:
            failures[label] = error

    for file in sorted(path.rglob(sweeps.PLANS)):
        with surviving(str(file)):
            plan = sweeps.Plan(file)
            for number in filterfalse(plan.started, range(len(plan.jobs))):
                with surviving(label := f"{file} ({' '.join(plan.jobs[number])})"):
                    job = replace(plan.job(number), changes=with_one_length(changes))
                    Decoder(trust).check(OmegaConf.to_container(job.cfg, resolve=True))
                    if jobs.find_run(job.root, job.identity) is None:
                        starts[job.root, job.identity] = label, job.run_in_turn
    return dict(starts.values()), failures


def _succeeds(work: Work, label: str) -> bool:
    try:
        jobs.run_in_sweep(work, label)
    except Exception:  # It has been reported, and the other runs go on.
        return False
    return True


def _is_done(run: Path, changes: dict[str, Any]) -> bool:
    summary = run_folder.read_summary(run)
    if not summary.get("finished") or {"max_n_iters", "stop_at"} & set(changes):
        return False
    return bool(
        summary.get("solved") or summary.get("frames", 0) >= (changes.get("max_n_frames") or 0)
    )


def main(path: Path, overrides: Sequence[str], trust: Sequence[str]) -> None:
    """Continue whatever is unfinished at or below ``path``."""
    if trust:
        sys.path.append(os.getcwd())
    changes, runs = parse_changes(overrides), run_folder.find_runs(path)
    starts, failures = _never_started(path, changes, trust)
    if not starts and not failures and len(runs) < 2:
        _continue(path, changes, trust, progress=True)
        return
    unfinished = [run for run in runs if not _is_done(run, changes)]
    print(
        f"{len(runs) - len(unfinished)} finished, {len(unfinished)} to continue, "
        f"{len(starts)} to start."
    )
    for label, error in failures.items():
        print(f"Failed: {label}: {error}", file=sys.stderr)
    works = {str(run): partial(_continue, run, changes, trust) for run in unfinished} | starts
    with jobs.sweeping():
        outcomes = [False] * len(failures) + joblib.Parallel(-1 if len(works) > 1 else 1)(
            joblib.delayed(_succeeds)(work, label) for label, work in works.items()
        )
    if not all(outcomes):
        raise UserError(f"{outcomes.count(False)} of {len(outcomes)} runs failed, as listed above.")
