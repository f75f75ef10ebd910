"""Gathers runs into tidy DataFrames, with a label for each set of seeds."""

import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarl_explore.analysis import store
from benchmarl_explore.analysis.benchmark import beside
from benchmarl_explore.analysis.finding import find_runs
from benchmarl_explore.analysis.notes import about
from benchmarl_explore.analysis.run import UNKNOWN, Run
from benchmarl_explore.analysis.selection import cut
from benchmarl_explore.analysis.settings import LENGTHS, reads, spelled
from benchmarl_explore.errors import require


def _differing(runs: Sequence[Run], *prefixes: str) -> list[str]:
    """The settings under ``prefixes`` on which the runs that have settings do not agree."""
    known = [run.settings for run in runs if run.settings]
    keys = sorted({key for settings in known for key in settings if key.startswith(prefixes)})
    return [key for key in keys if len({one.get(key) for one in known if reads(one, key)}) > 1]


def _values(runs: Sequence[Run], keys: Sequence[str]) -> list[list[str]]:
    """For each run, ``key=value`` for each key that it has. Equal values are spelled alike."""
    texts: dict[tuple[str, Any], str] = {}
    return [
        [
            texts.setdefault((key, value), f"{key}={spelled(value)}")
            for key in keys
            if (value := run.settings.get(key)) is not None
        ]
        for run in runs
    ]


def _with(name: str, parts: Sequence[str]) -> str:
    return f"{name} ({', '.join(parts)})" if parts else name


def _group(runs: Sequence[Run], notes: list[str]) -> dict[tuple[str, str], list[Run]]:
    """Runs by task and algorithm. A task with other settings is another task."""
    by_task, groups, alike = defaultdict(list), defaultdict(list), defaultdict(list)
    for run in runs:
        by_task[run.task].append(run)
    for name, members in by_task.items():
        for run, parts in zip(members, _values(members, _differing(members, "task.")), strict=True):
            groups[_with(name, parts), run.title].append(run)
            alike[_with(name, parts), run.source].append(run)
    for (task, _), members in alike.items():
        # What differs within an algorithm shows in its labels. This would not show anywhere.
        firsts = list({run.title: run for run in members}.values())
        labelled = {key for run in firsts for key in _differing(groups[task, run.title], "")}
        if hidden := [k for k in _differing(firsts, "experiment.", "model") if k not in labelled]:
            text = f"The algorithms on {task} ran with different {', '.join(hidden)}."
            notes.append(about(task, text))
    return groups


def _by_settings(runs: Sequence[Run], notes: list[str]) -> dict[tuple[str, ...], list[Run]]:
    """The runs of one algorithm on one task, by what differs among them."""
    by_source, groups = defaultdict(list), defaultdict(list)
    for run in runs:
        by_source[run.source].append(run)
    if unknown := by_source.get(UNKNOWN):
        notes.append(
            f"No settings were found for {len(unknown)} run(s) such as {unknown[0].location}: "
            "only their lengths were compared."
        )
    for source, members in by_source.items():
        for run, parts in zip(members, _values(members, _differing(members, "")), strict=True):
            groups[*[f"run by {source}"] * (len(by_source) > 1), *parts].append(run)
    return groups


def _labelled(runs: Sequence[Run], budget: float, notes: list[str]) -> Iterator[tuple[str, Run]]:
    """One run for each label and seed. Finished runs share a label only if equally long."""
    kept: dict[tuple[str, int | str], Run] = {}
    for parts, members in _by_settings(runs, notes).items():
        members.sort(key=lambda run: (not run.finished, -run.length))
        lengths = {min(run.length, budget) for run in members if run.finished}
        for run in members:
            length = min(run.length, budget) if run.finished else max(lengths, default=0)
            label = _with(run.title, [*parts, *[f"frames={length}"] * (len(lengths) > 1)])
            if (first := kept.setdefault((label, run.seed), run)) is not run:
                repeat = f"{run.location} repeats seed {run.seed} of {first.location}"
                notes.append(about(run.task, f"{repeat}, and is left out.", run.algorithm))
                continue
            if not run.finished:
                state = f"{run.location} is unfinished at {run.length:,} frames"
                notes.append(about(run.task, f"{state}, and is in no statistic.", run.algorithm))
            yield label, run


def _group_keys(run: Run) -> list[str]:
    return [key for key in run.evaluations if key.endswith("_return")]


def _opposed(run: Run) -> bool:
    """Whether groups have different returns, whose mean would say little."""
    returns = [run.evaluations[key] for key in _group_keys(run)]
    return any(not np.allclose(returns[0], other) for other in returns[1:])


def _rows(run: Run, task: str, label: str, apart: bool) -> Iterator[dict[str, Any]]:
    shared = {
        "family": run.task.partition("/")[0],
        "twist": run.twist,
        "method": label,
        "algorithm": run.algorithm,
        "seed": run.seed,
        "finished": run.finished,
        "diverged": run.diverged,
        "first_success": run.first_success,
        "coverage": run.summary.get("coverage", math.nan),
        "seconds": run.summary.get("seconds", math.nan),
        "commit": run.commit,
        "run": run.location,
        "length": run.length,
        "cut": False,
    }
    frames = run.evaluations["frames"]
    successes = np.array(run.evaluations.get("success", [None] * len(frames)), float)
    for key in (apart and _group_keys(run)) or ["return"]:
        name = task if key == "return" else f"{task} [{key.removesuffix('_return')}]"
        for values in zip(frames, run.evaluations[key], successes, strict=True):
            measured = dict(zip(("frames", "return", "success"), values, strict=True))
            yield {"task": name} | shared | measured


def _hold_early_stops(runs: Sequence[Run], notes: list[str]) -> None:
    """Carry runs that stopped early to their planned length, so that they stay in their rows."""
    ends = {}  # A run ends with the batch that reaches its planned length, which may pass it.
    for run in runs:
        if run.finished and not run.stopped_early:
            ends[run.task, run.algorithm, run.planned] = run.length
    stopped = [run for run in runs if run.stopped_early]
    for diverged, event in ((False, "stopped early"), (True, "diverged")):
        if some := [run for run in stopped if run.diverged == diverged]:
            notes.append(
                f"{len(some)} run(s) such as {some[0].location} {event}, and keep their "
                "last evaluation to the end."
            )
    for run in stopped:
        planned = run.planned
        run.hold(max(ends.get((run.task, run.algorithm, planned), 0), planned))


def _apply_budget(run: Run, budget: int) -> None:
    """A run that has reached the budget is finished, and the length it was to have is moot."""
    run.summary["finished"] = run.finished or run.length >= budget
    run.summary["diverged"] = run.diverged and run.summary.get("frames", 0) <= budget
    # Without this setting, BenchMARL anneals over a third of the run, so the length matters.
    if run.settings.get("experiment.exploration_anneal_frames", 0) is not None:
        run.settings = {key: value for key, value in run.settings.items() if key not in LENGTHS}


def load_runs(
    *paths: str | Path, frames: int | None = None, warn: bool = True, benchmark: bool = False
) -> pd.DataFrame:
    """Every evaluation of every run at or below ``paths``, one to a row.

    ``method`` is the algorithm's name, followed by any settings in which its runs on that task
    differ. Whatever was left out or deserves a look is listed in ``attrs["notes"]``.

    Args:
        paths: folders of our runs or of stock BenchMARL's, and stores.
        frames: treat each longer run as if it had ended here.
        warn: also raise each note as a warning.
        benchmark: add the runs of ``docs/results.md`` on the same tasks, or with no paths on all.
    """
    notes: list[str] = []
    with warnings.catch_warnings(record=True, action="always") as damage:
        found = find_runs(paths, notes) if paths or not benchmark else []
        found += beside(found, notes) if benchmark else []
    notes += dict.fromkeys(str(warning.message) for warning in damage)
    _hold_early_stops(found, notes)
    if frames is not None:
        earliest = max(run.evaluations["frames"][0] for run in found)
        require(frames >= earliest, "frames", frames, f"{earliest} or more, the first evaluation")
        for run in found:
            _apply_budget(run, frames)
    groups = _group(found, notes)
    opposed = {task for (task, _), runs in groups.items() if any(map(_opposed, runs))}
    rows: list[dict[str, Any]] = []
    for (task, _), runs in sorted(groups.items()):
        for label, run in _labelled(runs, frames or math.inf, notes):
            rows += _rows(run, task, label, task in opposed)
    table = pd.DataFrame(rows)
    table.attrs["notes"] = notes
    for note in notes if warn else ():
        warnings.warn(note, stacklevel=2)
    return table if frames is None else cut(table, frames)


def load_metrics(runs: pd.DataFrame, *patterns: str) -> pd.DataFrame:
    """What ``runs`` logged to CSV, one value to a row. A store has only what figures draw.

    Args:
        runs: from :func:`load_runs`, perhaps filtered.
        patterns: file names without ``.csv``, such as ``train_*_bonus_*``.
    """
    columns, logs, rows = ["task", "method", "seed", "run"], store.Logs(), []
    for *names, length, was_cut in runs[[*columns, "length", "cut"]].drop_duplicates().to_numpy():
        end = length if was_cut else math.inf
        for metric, values in logs.metrics(names[-1], patterns).items():
            rows += [(*names, metric, at, value) for at, value in values.items() if at <= end]
    return pd.DataFrame(rows, columns=[*columns, "metric", "frames", "value"])


def store_runs(*paths: str | Path, into: str | Path) -> int:
    """Add the finished runs at or below ``paths`` to a store. Returns how many were new."""
    with warnings.catch_warnings(action="ignore"):  # Loading the runs names what is damaged.
        return store.add(find_runs(paths, []), Path(into).expanduser())
