"""What each task is scored by, and the range that a score can take."""

import math

import pandas as pd

UNBOUNDED = (-math.inf, math.inf)
# Families whose papers report the return, with its range: the share of the food that was
# collected, and the number of deliveries.
BY_RETURN = {"lbf": (0.0, 1.0), "rware": (0.0, math.inf)}


def scored_by(runs: pd.DataFrame) -> dict[str, str]:
    """For each task, ``success`` if every finished run reports it, and otherwise ``return``."""
    metrics = {}
    for task, rows in runs[["task", "family", "finished", "success"]].groupby("task"):
        counted = rows[rows["finished"]] if rows["finished"].any() else rows
        known = counted["success"].notna().all() and rows["family"].iloc[0] not in BY_RETURN
        metrics[task] = "success" if known else "return"
    return metrics


def limits(runs: pd.DataFrame, metric: str) -> tuple[float, float]:
    """The range of ``success`` or ``return`` for the runs of one task."""
    if metric == "success":
        return 0.0, 1.0
    low, high = BY_RETURN.get(runs["family"].iloc[0], UNBOUNDED)
    # A task's options can add penalties or scale its reward. Sums of float32 overshoot a little.
    return (low, high) if runs["return"].between(low, high + 1e-6).all() else UNBOUNDED
