"""Writes a report's files, and one web page that holds them all."""

import base64
from collections.abc import Callable, Sequence
from html import escape
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from benchmarl_explore.analysis import figures
from benchmarl_explore.analysis.formats import format_table
from benchmarl_explore.analysis.tables import paper_table

FIGURES: dict[str, tuple[str, Callable[[pd.DataFrame], Figure | None]]] = {
    "curves": ("Learning curves", figures.plot_curves),
    "seeds": ("Each seed", figures.plot_seeds),
    "profiles": ("Performance profiles", figures.plot_profiles),
    "coverage": ("Coverage and success", figures.plot_coverage),
    "signals": ("Bonuses and schedules", figures.plot_signals),
    "causal_weights": ("Causal weights", figures.plot_causal_weights),
    "influence": ("Influence of each agent", figures.plot_influence),
    "visits": ("Visits", figures.plot_visits),
}
DPI = 200
HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Results</title>
<style>
body { font: 15px/1.4 system-ui, sans-serif; margin: 2rem auto; max-width: 78rem; padding: 0 1rem; }
div { overflow-x: auto; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
th, td { border-bottom: 1px solid #ddd; padding: .3rem .6rem; text-align: left; }
td:nth-child(n+3) { white-space: nowrap; }
img { max-width: 100%; }
li { overflow-wrap: anywhere; }
</style>
<h1>Results</h1>
<p>Brackets, and the bands of scores, are 95% intervals over seeds. Other bands run from the lowest
seed to the highest. Bold marks the best mean on a task and those inside its interval. Frame
counts are medians, with the number of runs that got there.</p>"""


def write_report(
    runs: pd.DataFrame,
    tasks: pd.DataFrame,
    overall: pd.DataFrame,
    notes: Sequence[str],
    folder: Path,
    paper: pd.DataFrame | None = None,
    last: int = 3,
    columns: Sequence[str] | None = None,
) -> Path:
    """Write the tables, each figure as PNG and PDF, and the page, whose path is returned."""
    tables = [
        ("paper", "Tasks by methods", paper_table(runs, last) if paper is None else paper),
        ("tasks", "By task", tasks),
        ("overall", "Across tasks", overall),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    parts = [HEAD]
    for name, heading, table in tables:
        for style, suffix in (("md", "md"), ("csv", "csv"), ("latex", "tex")):
            (folder / f"{name}.{suffix}").write_text(format_table(table, style, columns), "utf-8")
        if not table.empty:
            parts.append(f"<h2>{heading}</h2><div>{format_table(table, 'html', columns)}</div>")
    if notes:
        parts += ["<h2>Notes</h2><ul>", *(f"<li>{escape(note)}</li>" for note in notes), "</ul>"]
    for name, (heading, plot) in FIGURES.items():
        figure = figures.plot_profiles(runs, last) if name == "profiles" else plot(runs)
        if figure is None:
            continue
        figure.savefig(folder / f"{name}.png", dpi=DPI)
        with matplotlib.rc_context({"pdf.fonttype": 42}):  # Publishers refuse Type 3 fonts.
            figure.savefig(folder / f"{name}.pdf", dpi=DPI)
        data = base64.b64encode((folder / f"{name}.png").read_bytes()).decode()
        width = round(120 * figure.get_figwidth())
        parts.append(
            f'<h2>{heading}</h2><img alt="{heading}" width="{width}" '
            f'src="data:image/png;base64,{data}">'
        )
    page = folder / "report.html"
    page.write_text("\n".join([*parts, "</html>"]), "utf-8")
    return page
