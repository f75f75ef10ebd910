"""Tables as text. Names stay plain text in every format."""

import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from benchmarl_explore.errors import require

LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def _number(value: float) -> str:
    if math.isnan(value):
        return ""
    return (
        f"{value:.0f}"
        if abs(value) >= 100
        else f"{value:.2f}"
        if abs(value) >= 0.01 or not value
        else f"{value:.2g}"
    )


def _count(frames: float) -> str:
    if math.isnan(frames):
        return ""
    size, unit = (1e6, "M") if frames >= 999_500 else (1e3, "k") if frames >= 1e3 else (1, "")
    return f"{frames / size:.3g}{unit}"


def _interval(row: Mapping[str, Any], name: str) -> str:
    value, low, high = (_number(row[name + end]) for end in ("", "_low", "_high"))
    return f"{value} [{low}, {high}]" if low else value


def _event(row: Mapping[str, Any], name: str) -> str:
    """The median frame, and how many runs got there."""
    median, reached = row[name], row[f"{name}_reached"]
    if math.isnan(median):
        return ""
    when = (
        _count(median)
        if math.isfinite(median)
        else f">{_count(row['frames'])}"
        if reached
        else "never"
    )
    return f"{when} ({reached}/{row['seeds']})"


def _task_cells(row: Mapping[str, Any]) -> dict[str, str]:
    unfinished = f" (+{row['unfinished']} unfinished)" if row["unfinished"] else ""
    return {
        "Task": row["task"],
        "Method": row["method"],
        "Seeds": f"{row['seeds']}{unfinished}",
        "Frames": _count(row["frames"]),
        "Return": _interval(row, "return"),
        "Success": _interval(row, "success"),
        "AUC": _interval(row, "auc"),
        "First success": _event(row, "first_success"),
        "To threshold": _event(row, "to_threshold"),
        "Coverage": _count(row["coverage"]),
        "Seconds": "" if math.isnan(row["seconds"]) else f"{row['seconds']:.0f}",
    }


def _overall_cells(row: Mapping[str, Any]) -> dict[str, str]:
    return {
        "Method": row["method"],
        "Tasks": str(row["tasks"]),
        "Runs": str(row["runs"]),
        "IQM": _interval(row, "iqm"),
        f"P(better than {row['baseline']})": _interval(row, "improvement"),
    }


def _csv_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def format_table(table: pd.DataFrame, style: str = "md") -> str:
    """A :func:`task_table` or an :func:`overall_table` as ``md``, ``latex``, ``html`` or ``csv``.

    CSV keeps every column and digit. The LaTeX needs the ``booktabs`` package.
    """
    require(style in ("md", "latex", "html", "csv"), "style", style, "md, latex, html or csv")
    if style == "csv":
        return str(table.map(_csv_text).to_csv(index=False))
    return "" if table.empty else format_cells(table_cells(table), style)


def table_cells(table: pd.DataFrame) -> pd.DataFrame:
    """The text of each cell of a table that is not empty."""
    return pd.DataFrame(
        map(_task_cells if "task" in table else _overall_cells, table.to_dict("records"))
    )


def format_cells(cells: pd.DataFrame, style: str = "md") -> str:
    """Text cells as ``md``, ``latex`` or ``html``, without the columns that are empty."""
    cells = cells.loc[:, (cells != "").any()]
    if style == "html":
        return str(cells.to_html(index=False, border=0, escape=True))
    rows = [[" ".join(cell.split()) for cell in row] for row in (cells.columns, *cells.to_numpy())]
    if style == "latex":
        # The braces stop `\\` from reading a leading bracket or star as its own.
        lines = [
            "{}" * row[0].startswith(("[", "*"))
            + " & ".join(cell.translate(str.maketrans(LATEX)) for cell in row)
            + r" \\"
            for row in rows
        ]
        begin = rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}"
        return "\n".join(
            [
                begin,
                r"\toprule",
                lines[0],
                r"\midrule",
                *lines[1:],
                r"\bottomrule",
                r"\end{tabular}",
                "",
            ]
        )
    rows = [[re.sub(r"[\\|<*`&]|(?<=\])\(", r"\\\g<0>", cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)
