"""The numbers of a comparison, as DataFrames."""

import numpy as np
import pandas as pd
from scipy.integrate import trapezoid

from benchmarl_explore.analysis import statistics
from benchmarl_explore.errors import unknown


def scored_by(runs: pd.DataFrame) -> dict[str, str]:
    """For each task, ``success`` if every run reports it, and otherwise ``return``."""
    complete = runs["success"].notna().groupby(runs["task"]).all()
    return {task: "success" if known else "return" for task, known in complete.items()}


def run_table(
    runs: pd.DataFrame, last: int = 3, threshold: float = 0.8, return_threshold: float | None = None
) -> pd.DataFrame:
    """One row for each run. A frame count is infinite for what never happened.

    Args:
        runs: from :func:`load_runs`.
        last: the evaluations that a final value averages.
        threshold: the success rate whose first evaluation is ``to_threshold``.
        return_threshold: the same for tasks that are scored by return.
    """
    metrics, rows = scored_by(runs), []
    columns = {name: runs[name].to_numpy() for name in runs}
    for (task, method, seed), index in runs.groupby(
        ["task", "method", "seed"], sort=False
    ).indices.items():
        frames, score = columns["frames"][index], columns[metrics[task]][index]
        goal = threshold if metrics[task] == "success" else return_threshold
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
            | {
                name: columns[name][index[-1]]
                for name in ("first_success", "coverage", "frames", "seconds", "finished", "run")
            }
        )
    return pd.DataFrame(rows)


def task_table(
    runs: pd.DataFrame, last: int = 3, threshold: float = 0.8, return_threshold: float | None = None
) -> pd.DataFrame:
    """One row for each task and method, over its finished runs. See :func:`run_table`."""
    rows = []
    for (task, method), every in run_table(runs, last, threshold, return_threshold).groupby(
        ["task", "method"]
    ):
        own = every[every["finished"]]
        row = {
            "task": task,
            "method": method,
            "seeds": len(own),
            "unfinished": len(every) - len(own),
        }
        row |= {"frames": own["frames"].min(), "scored_by": every["scored_by"].iloc[0]}
        for name in ("return", "success", "auc"):
            mean = own[name].mean(skipna=False)
            half = (
                statistics.half_width(own[name].std(skipna=False), len(own)) if len(own) else np.nan
            )
            bounded = name == "success" or (name == "auc" and row["scored_by"] == "success")
            low, high = np.clip(
                [mean - half, mean + half], *((0, 1) if bounded else (-np.inf, np.inf))
            )
            row |= {name: mean, f"{name}_low": low, f"{name}_high": high}
        for name in ("first_success", "to_threshold"):
            reached = np.isfinite(own[name].astype(float)).sum()
            row |= {name: own[name].median(skipna=False), f"{name}_reached": reached}
        rows.append(row | {name: own[name].mean() for name in ("coverage", "seconds")})
    return pd.DataFrame(rows)


def overall_table(runs: pd.DataFrame, last: int = 3, baseline: str | None = None) -> pd.DataFrame:
    """One row for each method that has finished runs on every task.

    A score is the final success rate, or the final return scaled to [0, 1] by the task's worst
    and best run. ``attrs["notes"]`` names the methods that are left out.

    Args:
        runs: from :func:`load_runs`.
        last: the evaluations that a final score averages.
        baseline: the method to improve on. The default is ``qmix_plus``, or else ``qmix``.
    """
    table = run_table(runs, last).query("finished")
    by_task = table.groupby("task")["score"]
    low, span = by_task.transform("min"), by_task.transform("max") - by_task.transform("min")
    scaled = ((table["score"] - low) / span).fillna(0)
    table = table.assign(score=table["score"].where(table["scored_by"] == "success", scaled))
    scores, notes = {}, []
    for method, own in table.groupby("method"):
        if lacking := sorted(set(table["task"]) - set(own["task"])):
            notes.append(
                f"{method} has no finished run on {', '.join(lacking)}, so it has no overall score."
            )
        else:
            scores[method] = [np.sort(part.to_numpy()) for _, part in own.groupby("task")["score"]]
    if baseline is not None and baseline not in scores:
        raise unknown("baseline with runs on every task", baseline, scores)
    baseline = baseline or next((name for name in ("qmix_plus", "qmix") if name in scores), None)
    rows = []
    for method, samples in scores.items():
        row = {
            "method": method,
            "tasks": len(samples),
            "runs": sum(map(len, samples)),
            "baseline": baseline,
        }
        compared = baseline not in (None, method)
        intervals = {
            "iqm": statistics.interquartile_mean(samples),
            "improvement": statistics.improvement(samples, scores[baseline])
            if compared
            else (np.nan,) * 3,
        }
        for name, values in intervals.items():
            row |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
        rows.append(row)
    overall = pd.DataFrame(rows)
    overall.attrs["notes"] = notes
    return overall
