"""Gathers run folders into tidy DataFrames."""

import math
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
import yaml

from benchmarl_explore import run_folder
from benchmarl_explore.analysis.reading import Run, read_results
from benchmarl_explore.errors import UserError

NOT_RESULTS = {"scalars", "checkpoints", "videos", "texts", "export", "wandb"}


def _walk(paths: tuple[str | Path, ...], notes: list[str]) -> Iterator[Path]:
    seen = set()
    for root in (Path(path).expanduser() for path in paths):
        if not root.is_dir():
            raise UserError(f"{root} is not a folder.")
        for name, folders, files in os.walk(root):
            folders[:] = sorted(
                f for f in folders if f not in NOT_RESULTS and not f.startswith((".", "buffer_"))
            )
            if (real := os.path.realpath(name)) in seen:
                continue
            seen.add(real)
            results = sorted(file for file in files if file.endswith(".json"))
            yield from (Path(name, file) for file in results)
            if not results and {run_folder.RECORD, "config.pkl"} & set(files):
                notes.append(f"{name} has no evaluation yet, and is left out.")
            elif files and not folders and not results and os.path.isdir(f"{name}/.hydra"):
                notes.append(f"{name} is a job that failed before training, and is left out.")


def _differing(runs: list[Run], *prefixes: str) -> list[str]:
    """The settings under ``prefixes`` on which the runs that have settings do not agree."""
    known = [run.settings for run in runs if run.settings]
    keys = sorted({key for own in known for key in own if key.startswith(prefixes)})
    return [key for key in keys if len({own.get(key) for own in known}) > 1]


def _values(run: Run, keys: list[str]) -> list[str]:
    return [f"{key}={run.settings[key]}" for key in keys if key in run.settings]


def _group(runs: list[Run], notes: list[str]) -> dict[tuple[str, str], list[Run]]:
    """Runs by task and algorithm. A task with other settings is another task."""
    by_task, groups, alike = defaultdict(list), defaultdict(list), defaultdict(list)
    for run in runs:
        by_task[run.task].append(run)
    for own in by_task.values():
        keys = _differing(own, "task.")
        for run in own:
            run.task += f" ({', '.join(parts)})" if (parts := _values(run, keys)) else ""
            groups[run.task, run.algorithm].append(run)
            alike[run.task, run.source].append(run)
    for (task, _), own in alike.items():
        # What differs within an algorithm shows in its labels. This would not show anywhere.
        firsts = list({run.algorithm: run for run in own}.values())
        labelled = {key for run in firsts for key in _differing(groups[task, run.algorithm], "")}
        if hidden := [k for k in _differing(firsts, "experiment.", "model.") if k not in labelled]:
            notes.append(f"The algorithms on {task} ran with different {', '.join(hidden)}.")
    return groups


def _label(runs: list[Run], notes: list[str]) -> dict[int, str]:
    """A label for each run of one algorithm on one task, naming what differs among them."""
    by_source = defaultdict(list)
    for run in runs:
        by_source[run.source].append(run)
    if unknown := by_source.get("unknown"):
        notes.append(
            f"No settings were found for {len(unknown)} run(s) such as {unknown[0].folder}: "
            "only their lengths were compared."
        )
        for run in unknown:
            run.settings["frames"] = str(run.steps[-1]["step_count"])
    labels = {}
    for source, own in by_source.items():
        differing = _differing(own, "")
        for run in own:
            parts = [f"run by {source}"] * (len(by_source) > 1) + _values(run, differing)
            labels[id(run)] = f"{run.algorithm} ({', '.join(parts)})" if parts else run.algorithm
    return labels


def _distinct(runs: list[Run], labels: dict[int, str], notes: list[str]) -> Iterator[Run]:
    """One run for each label and seed: the most complete."""
    kept: dict[tuple[str, str], Run] = {}
    lengths = defaultdict(set)
    for run in sorted(runs, key=lambda run: -run.steps[-1]["step_count"]):
        first = kept.setdefault((labels[id(run)], run.seed), run)
        if first is not run:
            notes.append(
                f"{run.folder} repeats seed {run.seed} of {first.folder}, and is left out."
            )
            continue
        frames = run.steps[-1]["step_count"]
        if run.facts.get("finished", True):
            lengths[labels[id(run)]].add(frames)
        else:
            notes.append(
                f"{run.folder} is unfinished at {frames:,} frames, and is in no statistic."
            )
        yield run
    for label, own in lengths.items():
        if len(own) > 1:
            notes.append(
                f"The runs of {label} on {runs[0].task} have unequal lengths: {sorted(own)}."
            )


def _first_success(facts: dict[str, Any]) -> float:
    if facts.get("successful_episodes") == 0:
        return math.inf
    return float(facts.get("first_success_frame", math.nan))


def _rows(run: Run, label: str, apart: bool) -> Iterator[dict[str, Any]]:
    shared = {
        "method": label,
        "algorithm": run.algorithm,
        "seed": int(run.seed) if run.seed.isdigit() else run.seed,
        "finished": bool(run.facts.get("finished", True)),
        "first_success": _first_success(run.facts),
        "coverage": run.facts.get("coverage", math.nan),
        "seconds": run.facts.get("seconds", math.nan),
        "run": str(run.folder),
    }
    for key in _group_keys(run) if apart else ["return"]:
        task = f"{run.task} [{key.removesuffix('_return')}]" if apart else run.task
        for step in run.steps:
            success = fmean(step["success"]) if step.get("success") else math.nan
            own = {"frames": step["step_count"], "return": fmean(step[key]), "success": success}
            yield {"task": task} | shared | own


def _group_keys(run: Run) -> list[str]:
    return [key for key in run.steps[0] if key.endswith("_return")]


def _opposed(run: Run) -> bool:
    """Whether groups have different returns, whose mean would say little."""
    keys = _group_keys(run)
    return any(not np.allclose(step[keys[0]], step[key]) for key in keys[1:] for step in run.steps)


def load_runs(*paths: str | Path, warn: bool = True) -> pd.DataFrame:
    """Every evaluation of every run at or below ``paths``, one to a row.

    ``method`` is the algorithm's name, followed by any settings in which its runs on that task
    differ. Whatever was left out or deserves a look is listed in ``attrs["notes"]``.

    Args:
        paths: folders of our runs, of stock BenchMARL's, or of both.
        warn: also raise each note as a warning.
    """
    notes: list[str] = []
    found = []
    for path in _walk(paths, notes):
        try:
            for run in read_results(path):
                if all(math.isfinite(fmean(step["return"])) for step in run.steps):
                    found.append(run)
                else:
                    notes.append(f"{path} has a return that is NaN or infinite, and is left out.")
        except (OSError, ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
            notes.append(
                f"{path} could not be read as results ({str(error).splitlines()[0]}), "
                "and is left out."
            )
    if not found:
        raise UserError(
            " ".join([f"No results were found in {', '.join(map(str, paths))}.", *notes[:3]])
        )
    groups = _group(found, notes)
    opposed = {task for (task, _), runs in groups.items() if any(map(_opposed, runs))}
    rows: list[dict[str, Any]] = []
    for (task, _), runs in sorted(groups.items()):
        labels = _label(runs, notes)
        for run in _distinct(runs, labels, notes):
            rows += _rows(run, labels[id(run)], task in opposed)
    table = pd.DataFrame(rows)
    table.attrs["notes"] = notes
    for note in notes if warn else ():
        warnings.warn(note, stacklevel=2)
    return table


def _scalars(path: Path) -> dict[int, float]:
    rows = (row.partition(",") for row in path.read_text().split("\n")[:-1])
    return {int(iteration): float(value) for iteration, _, value in rows}


def load_metrics(runs: pd.DataFrame, *patterns: str) -> pd.DataFrame:
    """What ``runs`` logged to CSV, one value to a row.

    Args:
        runs: from :func:`load_runs`, perhaps filtered.
        patterns: file names without ``.csv``, such as ``train_*_bonus_*``.
    """
    identity = ["task", "method", "seed", "run"]
    rows = []
    for own in runs[identity].drop_duplicates().itertuples(index=False):
        for clock in Path(own.run).glob("*/scalars/counters_total_frames.csv"):
            frames = _scalars(clock)
            for path in sorted(
                {path for name in patterns for path in clock.parent.glob(f"{name}.csv")}
            ):
                values = _scalars(path).items()
                rows += [(*own, path.stem, frames[i], value) for i, value in values if i in frames]
    return pd.DataFrame(rows, columns=[*identity, "metric", "frames", "value"])
