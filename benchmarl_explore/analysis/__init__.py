"""Statistics, tables and figures from runs. ``docs/analysis.md`` defines each one."""

from benchmarl_explore.analysis.figures import (
    plot_causal_weights,
    plot_coverage,
    plot_curves,
    plot_influence,
    plot_profiles,
    plot_seeds,
    plot_signals,
    plot_visits,
)
from benchmarl_explore.analysis.formats import format_table
from benchmarl_explore.analysis.loading import load_metrics, load_runs, store_runs
from benchmarl_explore.analysis.page import write_report
from benchmarl_explore.analysis.selection import select
from benchmarl_explore.analysis.tables import overall_table, paper_table, run_table, task_table

__all__ = [
    "format_table",
    "load_metrics",
    "load_runs",
    "overall_table",
    "paper_table",
    "plot_causal_weights",
    "plot_coverage",
    "plot_curves",
    "plot_influence",
    "plot_profiles",
    "plot_seeds",
    "plot_signals",
    "plot_visits",
    "run_table",
    "select",
    "store_runs",
    "task_table",
    "write_report",
]
