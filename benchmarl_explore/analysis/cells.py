"""The text of a table's cells, with as many digits as it takes to tell numbers apart."""

import math
from collections.abc import Mapping
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd


def _fixed(digits: int, value: float) -> str:
    return "" if math.isnan(value) else f"{value:z.{digits}f}"


def _count(count: float, digits: int = 3) -> str:
    count = float(f"{count:.{digits}g}")
    size, unit = (1e6, "M") if count >= 1e6 else (1e3, "k") if count >= 1e3 else (1, "")
    return "" if math.isnan(count) else f"{count / size:.12g}{unit}"


def _decimals(means: pd.Series, widths: pd.Series) -> int:
    """The decimals that tell ``means`` apart, from zero and from each other.

    Two means may look alike only if they differ by under 1% and under a tenth of their intervals'
    ``widths``, or by no more than float32's rounding.
    """
    margins = np.minimum(0.01 * means.abs(), 0.1 * widths.fillna(0))
    values = [
        (0.0, 0.0),
        *(pair for pair in zip(means, margins, strict=True) if np.isfinite(pair[0])),
    ]
    largest = max(abs(mean) for mean, _ in values)
    pairs = [
        (a, b)
        for (a, margin_a), (b, margin_b) in combinations(values, 2)
        if abs(a - b) > max(min(margin_a, margin_b), 1e-6 * largest)
    ]
    digits = max(2, 1 - math.floor(math.log10(largest or 1)))
    digits -= sum(means.abs().min() >= size for size in (10, 100))
    while any(_fixed(digits, a) == _fixed(digits, b) for a, b in pairs):
        digits += 1
    return digits


def _intervals(rows: pd.DataFrame, name: str) -> list[str]:
    numbers = rows[[name, f"{name}_low", f"{name}_high"]].astype(float)
    digits = _decimals(numbers[name], numbers[f"{name}_high"] - numbers[f"{name}_low"])
    texts = numbers.map(partial(_fixed, digits)).to_numpy()
    return [f"{value} [{low}, {high}]" if low else value for value, low, high in texts]


def _events(rows: pd.DataFrame, name: str) -> list[str]:
    """The median frame, and how many runs got there."""

    def text(row: Mapping[str, Any]) -> str:
        median, reached = row[name], row[f"{name}_reached"]
        never = f">{_count(row['frames'])}" if reached else "never"
        when = never if math.isinf(median) else _count(median)
        return when and f"{when} ({reached}/{row['seeds']})"

    return [text(row) for row in rows.to_dict("records")]


def _task_cells(rows: pd.DataFrame) -> pd.DataFrame:
    """For the rows of one task, whose numbers are compared with each other."""
    diverged = rows["diverged"].map(lambda count: f", {count} diverged" if count else "")
    unfinished = rows["unfinished"].map(lambda count: f" (+{count} unfinished)" if count else "")
    cells = {
        "Task": rows["task"],
        "Method": rows["method"],
        "Seeds": rows["seeds"].astype(str) + diverged + unfinished,
        "Frames": rows["frames"].map(partial(_count, digits=5)),
        "Return": _intervals(rows, "return"),
        "Success": _intervals(rows, "success"),
        "AUC": _intervals(rows, "auc"),
        "First success": _events(rows, "first_success"),
        "To threshold": _events(rows, "to_threshold"),
        "Coverage": rows["coverage"].map(_count),
        "Seconds": rows["seconds"].map(partial(_fixed, 1 if rows["seconds"].min() < 1 else 0)),
    }
    return pd.DataFrame(cells)


def _overall_cells(table: pd.DataFrame) -> pd.DataFrame:
    cells = {
        "Method": table["method"],
        "Tasks": table["tasks"].astype(str),
        "Runs": table["runs"].astype(str),
        "IQM": _intervals(table, "iqm"),
        f"P(better than {table['baseline'].iloc[0]})": _intervals(table, "improvement"),
    }
    return pd.DataFrame(cells)


def table_cells(table: pd.DataFrame) -> pd.DataFrame:
    """The text of each cell of a :func:`task_table` or an :func:`overall_table` with rows."""
    table = table.reset_index(drop=True)
    if "task" not in table:
        return _overall_cells(table)
    return pd.concat(_task_cells(rows) for _, rows in table.groupby("task")).sort_index()


# A cell of the paper table: its text, the interval that goes with it, and whether it is bold.
Cell = tuple[str, str, bool]


def paper_cells(table: pd.DataFrame) -> tuple[list[str], list[list[Cell]]]:
    """The headings and the rows of a :func:`paper_table`, with a column for each method."""
    methods = [*dict.fromkeys([*table.attrs.get("method", []), *table["method"]])]
    methods = [method for method in methods if method in set(table["method"])]
    mixed, body = table["metric"].nunique() > 1, []
    for task, rows in table.groupby("task", sort=False):
        found = {
            method: (*text.partition(" ")[::2], bool(best))
            for method, text, best in zip(
                rows["method"], _intervals(rows, "value"), rows["best"], strict=True
            )
        }
        seeds = "-".join(map(str, sorted({rows["seeds"].min(), rows["seeds"].max()})))
        frames = _count(rows["frames"].iloc[0], 5)
        labels = [(task, f"({rows['metric'].iloc[0]})" * mixed), (frames, ""), (seeds, "")]
        body.append(
            [(*label, False) for label in labels]
            + [found.get(method, ("n/a", "", False)) for method in methods]
        )
    corner = "Task" if mixed else f"Task ({table['metric'].iloc[0]})"
    return [corner, "Frames", "Seeds", *methods], body
