"""Tables as Markdown, LaTeX, HTML and CSV. Names stay plain text in every format."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from benchmarl_explore.analysis.cells import Cell, paper_cells, table_cells
from benchmarl_explore.errors import require, unknown

LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "\\": r"\textbackslash{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}
# pdfLaTeX has Greek only in mathematics, and names of settings often use it.
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi"
LATEX |= {chr(0x3B1 + i): rf"$\{name}$" for i, name in enumerate(GREEK.split())}
GREEK = "pi rho varsigma sigma tau upsilon phi chi psi omega"
LATEX |= {chr(0x3C0 + i): rf"$\{name}$" for i, name in enumerate(GREEK.split())}
SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
BOLD = {"md": "**{}**", "html": "<b>{}</b>", "latex": r"\textbf{{{}}}"}


def _escaped(text: str, style: str) -> str:
    text = " ".join(text.split())
    if style == "latex":
        return re.sub(r"(?<![^ \[])-(?=\d)", "$-$", text.translate(str.maketrans(LATEX)))
    if style == "html":
        return html.escape(text)
    return re.sub(r"[\\|<*`&$~]|(?<=\])\(|(?<!\w)_|_(?!\w)", r"\\\g<0>", text)


def _markdown(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join(f"| {' | '.join(map(str.ljust, row, widths))} |\n" for row in rows)


def _html(rows: Sequence[Sequence[str]]) -> str:
    tags = ["th", *["td"] * (len(rows) - 1)]
    lines = (
        "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in row) + "</tr>"
        for tag, row in zip(tags, rows, strict=True)
    )
    return "\n".join(["<table>", *lines, "</table>", ""])


def _latex(rows: Sequence[Sequence[str]], alignment: str) -> str:
    # The braces stop `\\` from reading a leading bracket or star as its own.
    head, *body = ("{}" * row[0].startswith(("[", "*")) + " & ".join(row) + r" \\" for row in rows)
    begin = rf"\begin{{tabular}}{{{alignment}}}"
    return "\n".join(
        [begin, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""]
    )


def _laid_out(rows: Sequence[Sequence[str]], style: str, alignment: str) -> str:
    if style == "latex":
        return _latex(rows, alignment)
    return _html(rows) if style == "html" else _markdown(rows)


def format_cells(cells: pd.DataFrame, style: str = "md") -> str:
    """Text cells as ``md``, ``latex`` or ``html``, without the columns that are empty."""
    cells = cells.loc[:, (cells != "").any()]
    rows = [[_escaped(cell, style) for cell in row] for row in (cells.columns, *cells.to_numpy())]
    return _laid_out(rows, style, "l" * len(rows[0]))


def _paper_row(cells: Sequence[Cell], style: str) -> list[list[str]]:
    """One line, or in LaTeX two: intervals go under their means, so that many methods fit."""
    texts = [
        (BOLD[style] if bold else "{}").format(_escaped(text, style)) for text, _, bold in cells
    ]
    details = [_escaped(detail, style) for _, detail, _ in cells]
    if style != "latex":
        return [[" ".join(pair).strip() for pair in zip(texts, details, strict=True)]]
    small = [detail and rf"\raisebox{{0.6ex}}{{\scriptsize {detail}}}" for detail in details]
    return [texts, small] if any(small) else [texts]


def _paper(table: pd.DataFrame, style: str) -> str:
    headings, body = paper_cells(table)
    rows = [[_escaped(heading, style) for heading in headings]]
    rows += [line for cells in body for line in _paper_row(cells, style)]
    text = _laid_out(rows, style, "@{}l" + r"@{\hspace{0.7em}}c" * (len(headings) - 1) + "@{}")
    return f"{SHRINK}{{%\n{text.rstrip()}}}\n" if style == "latex" else text


def _csv_text(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def _with_columns(table: pd.DataFrame, columns: Iterable[str], style: str) -> pd.DataFrame:
    """A task table's numbers or cells, with the task, the method and ``columns``."""
    cells = table_cells(table)
    headings = {heading.lower().replace(" ", "_"): heading for heading in cells}
    names = [*dict.fromkeys(["task", "method", *(c.lower().replace(" ", "_") for c in columns)])]
    for name in set(names) - headings.keys():
        raise unknown("column", name, headings)
    if style == "csv":
        return table[[column for name in names for column in table if column.startswith(name)]]
    return cells[[headings[name] for name in names]]


def format_table(
    table: pd.DataFrame, style: str = "md", columns: Iterable[str] | None = None
) -> str:
    """A task, paper or overall table as ``md``, ``latex``, ``html`` or ``csv``.

    CSV keeps every digit. The LaTeX needs ``booktabs``, and for the paper table ``graphicx``.

    Args:
        table: from :func:`task_table`, :func:`paper_table` or :func:`overall_table`.
        style: the format.
        columns: what to show of a :func:`task_table`, such as ``["success", "first_success"]``.
    """
    require(style in ("md", "latex", "html", "csv"), "style", style, "md, latex, html or csv")
    chosen = _with_columns(table, columns, style) if columns and "scored_by" in table else None
    if style == "csv":
        return str((table if chosen is None else chosen).map(_csv_text).to_csv(index=False))
    if table.empty:
        return ""
    if "best" in table:
        return _paper(table, style)
    return format_cells(table_cells(table) if chosen is None else chosen, style)
