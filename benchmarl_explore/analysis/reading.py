"""Reads one results file and what lies beside it. Nothing is unpickled or imported."""

import ast
import csv
import json
import math
import re
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import yaml

from benchmarl_explore import run_folder
from benchmarl_explore.analysis.run import OURS, UNKNOWN, Run
from benchmarl_explore.analysis.settings import SECTIONS

# What reading a damaged file can raise.
DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, yaml.YAMLError)
# Entries of a summary, and the metrics whose last values they are.
LOGGED = {
    "seconds": "timers_total_time",
    "frames": "counters_total_frames",
    "first_success_frame": "exploration_first_success_frame",
    "successful_episodes": "exploration_successful_episodes",
    "coverage": "exploration_coverage",
}
Metrics = dict[str, dict[int, float]]


def read_scalars(path: Path) -> dict[int, float]:
    """A metric's finite values by iteration. A last row with no line end was cut short."""
    values, damaged = {}, 0
    for line in filter(str.strip, path.read_text("utf-8-sig", "replace").split("\n")[:-1]):
        try:
            iteration, value = map(float, next(csv.reader([line.rstrip(",")])))
            if math.isfinite(value):
                values[int(iteration)] = value
        except (ValueError, OverflowError, csv.Error):
            damaged += 1
    if damaged:
        message = f"{path} has {damaged} row(s) that are not `iteration,value`, which are left out."
        warnings.warn(message, stacklevel=1)
    return values


def read_metrics(folder: Path, patterns: Iterable[str]) -> Metrics:
    """Each logged metric whose name matches a pattern, by frames."""
    metrics = {}
    for clock in folder.glob(f"*/scalars/{LOGGED['frames']}.csv"):
        frames = read_scalars(clock)
        for path in sorted(
            {path for name in patterns for path in clock.parent.glob(f"{name}.csv")}
        ):
            rows = read_scalars(path).items()
            metrics[path.stem] = {int(frames[i]): value for i, value in rows if i in frames}
    return metrics


def read_visits(folder: Path) -> np.ndarray | None:
    """A grid's visits as ``[y, x]``, summed over agents."""
    if (path := folder / run_folder.VISITS).is_file():
        try:
            return np.asarray(np.load(path).sum(0))
        except DAMAGE:
            warnings.warn(f"{path} is damaged, and is left out.", stacklevel=1)
    return None


def _stock_config(folder: Path) -> tuple[str, dict[str, Any]]:
    """From the CSV logger's copy of the settings, or else from Hydra's."""
    for path in folder.glob("*/texts/hparams*.txt"):
        text = re.sub(r"<class ('[\w.]+')>", r"\1", path.read_text("utf-8", "replace"))
        text = re.sub(r"\w*Path\(('[^']*')\)", r"\1", text)
        lines = (line.partition(": ") for line in text.splitlines())
        if found := {name: _literal(value) for name, _, value in lines if name in SECTIONS}:
            return "benchmarl", found
    path = folder.parent / ".hydra" / "config.yaml"
    if path.is_file() and (config := yaml.load(path.read_bytes(), yaml.CSafeLoader)):
        return "benchmarl_hydra", dict(config)
    return UNKNOWN, {}


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _last_value(folder: Path, metric: str) -> float | None:
    files = folder.glob(f"*/scalars/{metric}.csv")
    return next((value for path in files for value in reversed(read_scalars(path).values())), None)


def _last_values(folder: Path, names: Iterable[str]) -> dict[str, float]:
    values = {name: _last_value(folder, LOGGED[name]) for name in names}
    return {name: value for name, value in values.items() if value is not None}


def has_numbers(summary: Mapping[str, Any]) -> bool:
    """Whether the entries of a summary that a report reads are numbers."""
    return all(isinstance(summary.get(name, 0), int | float) for name in LOGGED)


def _logged_summary(folder: Path, run: Run) -> dict[str, Any]:
    """A summary worked out from the run's metrics, evaluations and settings."""
    summary = _last_values(folder, LOGGED)
    budget, limit, interval = (
        run.settings.get(f"experiment.{name}")
        for name in ("max_n_frames", "max_n_iters", "evaluation_interval")
    )
    if run.source == OURS:  # Ours evaluate at their very end.
        frames: float = run.length
    else:  # BenchMARL does not evaluate after the last whole interval.
        frames = max(summary.get("frames", run.length + (interval or 1) - 1), run.length)
    finished = frames >= budget if budget else not limit
    if limit and not finished:
        iteration = _last_value(folder, "counters_iter")
        finished = iteration is None or iteration + 1 >= limit
    return {"finished": finished} | summary


def _our_summary(folder: Path, run: Run) -> dict[str, Any]:
    summary = run_folder.read_summary(folder)
    if has_numbers(summary) and isinstance(summary.get("finished"), bool):
        return summary | _last_values(folder, [name for name in LOGGED if name not in summary])
    message = f"{folder / run_folder.SUMMARY} is missing or damaged, so the run's logs are used."
    warnings.warn(message, stacklevel=1)
    return _logged_summary(folder, run)


def _evaluations(data: Mapping[str, Any]) -> dict[str, list[Any]]:
    steps = [step for name, step in data.items() if name.startswith("step_")]
    steps.sort(key=lambda step: step["step_count"])
    if not steps or not all(step.get("return") for step in steps):
        raise ValueError("it has no evaluation returns")
    groups = [key for key in steps[0] if key.endswith("_return")]
    keys = ["return", *(groups if len(groups) > 1 else [])]
    means: dict[str, list[Any]] = {key: [fmean(step[key]) for step in steps] for key in keys}
    if any(step.get("success") for step in steps):
        means["success"] = [fmean(s["success"]) if s.get("success") else None for s in steps]
    return {"frames": [int(step["step_count"]) for step in steps]} | means


def read_results(path: Path) -> list[Run]:
    """The runs in a results file: one, unless files were merged."""
    runs, folder = [], path.parent
    for family, tasks in json.loads(path.read_bytes()).items():
        for task, algorithms in tasks.items():
            for algorithm, seeds in algorithms.items():
                for label, data in seeds.items():
                    seed = int(text) if (text := label.removeprefix("seed_")).isdecimal() else text
                    names = (f"{family}/{task}", algorithm, seed, path.stem)
                    runs.append(Run(*names, _evaluations(data), location=str(folder)))
    if not runs:
        raise ValueError("it is empty")
    if len(runs) == 1:
        (run,) = runs
        if (folder / run_folder.RECORD).is_file():
            run.source, run.config = OURS, run_folder.read_record(folder)
            run.summary = _our_summary(folder, run)
        else:
            run.source, run.config = _stock_config(folder)
            run.summary = _logged_summary(folder, run)
    return runs
