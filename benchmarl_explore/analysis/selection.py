"""Chooses, renames and shortens the runs that ``load_runs`` gave."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from benchmarl_explore.analysis.notes import concerning
from benchmarl_explore.errors import UserError, unknown


def ordered(runs: pd.DataFrame, column: str) -> list[str]:
    """The ``task`` or ``method`` names of ``runs``: in the order selected, or else sorted."""
    rank = {name: index for index, name in enumerate(runs.attrs.get(column, []))}
    return sorted(runs[column].unique(), key=lambda name: (rank.get(name, len(rank)), name))


def _matching(kind: str, pattern: str, names: Sequence[str]) -> list[str]:
    """A whole label, or else each label that matches with or without its settings."""
    if pattern in names:
        return [pattern]
    found = [
        name
        for name in names
        if any(fnmatchcase(name.partition(mark)[0], pattern) for mark in ("\0", " (", " ["))
    ]
    if not found:
        raise unknown(kind, pattern, names)
    return found


def select(
    runs: pd.DataFrame,
    tasks: Iterable[str] | None = None,
    methods: Iterable[str] | None = None,
    names: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """Some of the runs, in the order that tables and figures will show.

    Args:
        runs: from :func:`load_runs`.
        tasks: names, or patterns such as ``grid/*``. The default is all of them.
        methods: the same for methods.
        names: what to call any task or method.
    """
    names = names or {}
    known = {column: ordered(runs, column) for column in ("task", "method")}
    for name in names.keys() - {*known["task"], *known["method"]}:
        raise unknown("task or method to rename", name, known["task"] + known["method"])
    shown: dict[str, dict[str, str]] = {}
    for column, patterns in (("task", tasks), ("method", methods)):
        matches = (_matching(column, pattern, known[column]) for pattern in patterns or ["*"])
        chosen = list(dict.fromkeys(name for match in matches for name in match))
        shown[column] = {name: names.get(name, name) for name in chosen}
        if len(set(labels := list(shown[column].values()))) < len(chosen):
            raise UserError(f"Two {column}s would have one name: {', '.join(labels)}.")
        runs = runs[runs[column].isin(chosen)]
        runs.attrs[column] = labels
    if runs.empty:
        raise UserError("None of the chosen methods has a run on the chosen tasks.")
    runs.attrs["notes"] = concerning(runs, runs.attrs.get("notes", []))
    return runs.assign(**{column: runs[column].map(new) for column, new in shown.items()})


def cut(runs: pd.DataFrame, frames: "int | pd.Series") -> pd.DataFrame:
    """The runs as they were after ``frames``, which is one number or one for each row."""
    longer = runs["length"] > frames
    # Coverage and time are known only for the end of a run.
    shortened = {name: runs[name].mask(longer) for name in ("coverage", "seconds")} | {
        "first_success": runs["first_success"].mask(
            longer & (runs["first_success"] > frames), np.inf
        ),
        "length": runs["length"].mask(longer, frames),
        "cut": runs["cut"] | longer,
    }
    return runs.assign(**shortened)[runs["frames"] <= frames]


def at_common_budget(runs: pd.DataFrame) -> pd.DataFrame:
    """The finished runs, cut on each task to the length of its shortest."""
    runs = runs[runs["finished"]]
    return cut(runs, runs.groupby("task")["length"].transform("min"))
