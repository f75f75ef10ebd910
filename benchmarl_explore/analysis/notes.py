"""Notes on runs that know what they are about, so that a selection can drop the others."""

from collections.abc import Iterable

import pandas as pd


class _Note(str):
    task: str
    algorithm: str | None


def about(task: str, text: str, algorithm: str | None = None) -> str:
    """``text`` as a note on one task, and perhaps on one algorithm there."""
    note = _Note(text)
    note.task, note.algorithm = task.partition(" ")[0], algorithm
    return note


def concerning(runs: pd.DataFrame, notes: Iterable[str]) -> list[str]:
    """The notes that are about some of ``runs``, or about nothing in particular."""
    cells = runs[["task", "algorithm"]].drop_duplicates().to_numpy()
    kept = {(task.partition(" ")[0], name) for task, own in cells for name in (own, None)}
    return [n for n in notes if not isinstance(n, _Note) or (n.task, n.algorithm) in kept]
