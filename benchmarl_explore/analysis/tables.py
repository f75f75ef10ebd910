"""The numbers of a comparison, as DataFrames."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.integrate import trapezoid

from benchmarl_explore.analysis import statistics
from benchmarl_explore.analysis.scores import limits, scored_by
from benchmarl_explore.analysis.selection import at_common_budget, ordered
from benchmarl_explore.errors import require, unknown

PAPER_METRICS = ("score", "auc", "return", "success")
OF_THE_RUN = ("first_success", "coverage", "seconds", "finished", "diverged", "commit", "run")


def _interval(name: str, values: statistics.Interval) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def _groups(table: pd.DataFrame, runs: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """A :func:`run_table`'s rows for each task and method, in the order of ``runs``."""
    groups, methods = dict(list(table.groupby(["task", "method"]))), ordered(runs, "method")
    for task in ordered(runs, "task"):
        yield from ((task, name, groups[task, name]) for name in methods if (task, name) in groups)


def run_table(
    runs: pd.DataFrame, last: int = 3, threshold: float = 0.8, return_threshold: float | None = None
) -> pd.DataFrame:
    """One row for each run. A frame count is infinite for what never happened.

    Args:
        runs: from :func:`load_runs`.
        last: the evaluations that a final value averages.
        threshold: the success rate whose first evaluation is ``to_threshold``.
        return_threshold: the same for tasks that are scored by return. Foraging's is a share of
            the food, so it defaults to ``threshold``.
    """
    metrics, rows = scored_by(runs), []
    shares = {task for task, part in runs.groupby("task") if limits(part, metrics[task]) == (0, 1)}
    columns = {name: runs[name].to_numpy() for name in runs}
    for (task, method, seed), index in runs.groupby(
        ["task", "method", "seed"], sort=False
    ).indices.items():
        frames, score = columns["frames"][index], columns[metrics[task]][index]
        goal = threshold if metrics[task] == "success" else return_threshold
        goal = threshold if goal is None and task in shares else goal
        span = frames[-1] - frames[0]
        rows.append(
            {"task": task, "method": method, "seed": seed, "scored_by": metrics[task]}
            | {name: columns[name][index[-last:]].mean() for name in ("return", "success")}
            | {
                "score": score[-last:].mean(),
                "auc": trapezoid(score, frames) / span if span else score[-1],
                "to_threshold": np.nan
                if goal is None
                else min(frames[score >= goal], default=np.inf),
            }
            | {name: columns[name][index[-1]] for name in OF_THE_RUN}
            | {"frames": columns["length"][index[-1]]}
        )
    return pd.DataFrame(rows, columns=None if rows else ["task", "method"])


def task_table(
    runs: pd.DataFrame, last: int = 3, threshold: float = 0.8, return_threshold: float | None = None
) -> pd.DataFrame:
    """One row for each task and method, over its finished runs. See :func:`run_table`."""
    rows, by_task = [], dict(list(runs.groupby("task")))
    for task, method, every in _groups(run_table(runs, last, threshold, return_threshold), runs):
        seeds, metric = every[every["finished"]], every["scored_by"].iloc[0]
        row = {
            "task": task,
            "method": method,
            "seeds": len(seeds),
            "diverged": int(seeds["diverged"].sum()),
            "unfinished": len(every) - len(seeds),
            "frames": seeds["frames"].min(),
            "scored_by": metric,
        }
        for name, quantity in (("return", "return"), ("success", "success"), ("auc", metric)):
            bounds = limits(by_task[task], quantity)
            row |= _interval(name, statistics.mean_interval(seeds[name], bounds))
        for name in ("first_success", "to_threshold"):
            reached = np.isfinite(seeds[name].astype(float)).sum()
            row |= {name: seeds[name].median(skipna=False), f"{name}_reached": reached}
        rows.append(
            row | {name: seeds[name].mean(skipna=False) for name in ("coverage", "seconds")}
        )
    return pd.DataFrame(rows)


def _with_best(cells: pd.DataFrame, floor: float) -> pd.DataFrame:
    """One task's cells, marking the highest mean and each mean inside its interval."""
    means = cells["value"]
    highest = np.isclose(means, means.max(), rtol=1e-6, atol=0)
    return cells.assign(
        best=(highest | (means >= cells["value_low"][highest].min())) & (means > floor)
    )


def paper_table(runs: pd.DataFrame, last: int = 3, metric: str = "score") -> pd.DataFrame:
    """One row for each cell of a table of tasks by methods, at each task's common frame budget.

    ``best`` marks the highest mean on a task and each mean inside its 95% interval, but never a
    mean of zero on a task with no negative scores.

    Args:
        runs: from :func:`load_runs`.
        last: the evaluations that a final score averages.
        metric: ``score``, ``auc``, ``return`` or ``success``.
    """
    require(metric in PAPER_METRICS, "metric", metric, f"one of {', '.join(PAPER_METRICS)}")
    runs = at_common_budget(runs)
    rows: list[dict[str, Any]] = []
    groups, scoring = list(_groups(run_table(runs, last), runs)), scored_by(runs)
    for task in ordered(runs, "task"):
        quantity = metric if metric in ("return", "success") else scoring[task]
        bounds = limits(evaluations := runs[runs["task"] == task], quantity)
        cells = [
            {
                "task": task,
                "method": method,
                "metric": f"{quantity} AUC" if metric == "auc" else quantity,
                "frames": evaluations["length"].min(),
                "seeds": len(seeds),
                **_interval("value", statistics.mean_interval(seeds[metric], bounds)),
            }
            for name, method, seeds in groups
            if name == task and seeds[metric].notna().all()
        ]
        floor = 0 if (evaluations[quantity] >= 0).all() else bounds[0]
        rows += _with_best(pd.DataFrame(cells), floor).to_dict("records") if cells else []
    table = pd.DataFrame(rows)
    table.attrs["method"] = ordered(runs, "method")
    return table


def normalised_scores(
    runs: pd.DataFrame, last: int = 3
) -> tuple[dict[str, list[np.ndarray]], list[str]]:
    """For each method with runs on every task, its scores in [0, 1] on each. Also returns notes.

    A score with no fixed range is scaled between the task's worst and best run.
    """
    common, notes = at_common_budget(runs), []
    table, by_task = run_table(common, last), {}
    for task, rows in table.groupby("task"):
        if runs["length"][runs["finished"] & (runs["task"] == task)].nunique() > 1:
            notes.append(
                f"Methods ran {task} for unequal lengths, and are compared after "
                f"{rows['frames'].min():,} frames in the paper table and across tasks."
            )
        low, high = limits(common[common["task"] == task], rows["scored_by"].iloc[0])
        if not np.isfinite(high - low):
            low, high = rows["score"].min(), rows["score"].max()
        if np.isclose(low, high, rtol=1e-6, atol=0):
            notes.append(f"All runs on {task} have one return, so it is in no overall score.")
        else:
            scaled = (rows["score"].to_numpy() - low) / (high - low)
            by_task[task] = {
                name: np.sort(scaled[rows["method"] == name]) for name in set(rows["method"])
            }
    scores = {}
    for method in ordered(common, "method") if by_task else ():
        if lacking := [task for task, groups in by_task.items() if method not in groups]:
            notes.append(
                f"{method} has no finished run on {', '.join(lacking)}, so it has no overall score."
            )
        else:
            scores[method] = [groups[method] for groups in by_task.values()]
    return scores, notes


def overall_table(runs: pd.DataFrame, last: int = 3, baseline: str | None = None) -> pd.DataFrame:
    """One row for each method that has finished runs on every task.

    See :func:`normalised_scores`. ``attrs["notes"]`` names what is left out.

    Args:
        runs: from :func:`load_runs`.
        last: the evaluations that a final score averages.
        baseline: the method to improve on. The default is ``qmix_plus``, or else ``qmix``.
    """
    scores, notes = normalised_scores(runs, last)
    if baseline is not None and baseline not in scores:
        raise unknown("baseline with runs on every task", baseline, scores)
    for algorithm in ("qmix_plus", "qmix"):
        methods = scores.keys() & set(runs["method"][runs["algorithm"] == algorithm])
        baseline = baseline or (methods.pop() if len(methods) == 1 else None)
    rows = []
    for method, samples in scores.items():
        improvement = (np.nan, np.nan, np.nan)
        if baseline is not None and baseline != method:
            improvement = statistics.improvement(samples, scores[baseline])
        rows.append(
            {
                "method": method,
                "tasks": len(samples),
                "runs": sum(map(len, samples)),
                "baseline": baseline,
                **_interval("iqm", statistics.interquartile_mean(samples)),
                **_interval("improvement", improvement),
            }
        )
    overall = pd.DataFrame(rows)
    overall.attrs["notes"] = notes
    return overall
