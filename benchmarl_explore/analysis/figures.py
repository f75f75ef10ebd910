"""One function for each figure.

Each takes the result of ``load_runs``, draws its finished runs, and returns a Matplotlib figure,
or None when no run has what the figure shows.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from benchmarl_explore.analysis.drawing import (
    bands,
    frame_axis,
    legend,
    panels,
    styled,
    styles,
    title,
)
from benchmarl_explore.analysis.loading import load_metrics
from benchmarl_explore.analysis.tables import scored_by
from benchmarl_explore.run_folder import VISITS

STRONGEST = 12


def _metrics(runs: pd.DataFrame, *patterns: str) -> pd.DataFrame:
    data = load_metrics(runs[runs["finished"]], *patterns)
    return data.assign(
        metric=data["metric"].astype(str).str.replace(r"^train_(agents_)?", "", regex=True)
    )


def _curve(axes: Axes, runs: pd.DataFrame, task: str) -> None:
    metric, own = scored_by(runs)[task], runs[runs["finished"] & (runs["task"] == task)]
    limits = (0, 1) if metric == "success" else (-np.inf, np.inf)
    bands(axes, own, "method", metric, styles(runs["method"]), limits)
    axes.set_ylabel("success rate" if metric == "success" else "return")
    if metric == "success":
        axes.set_ylim(-0.03, 1.03)
    title(axes, task)


@styled
def plot_curves(runs: pd.DataFrame) -> Figure | None:
    """The greedy policy's success rate, or its return, on each task."""
    if not (tasks := sorted(set(runs[runs["finished"]]["task"]))):
        return None
    figure, axes = panels(len(tasks))
    for own, task in zip(axes, tasks, strict=True):
        _curve(own, runs, task)
    return legend(figure, axes)


@styled
def plot_coverage(runs: pd.DataFrame) -> Figure | None:
    """SimHash cells visited, beside the learning curve (EECE, Fig. 7)."""
    if not len(groups := _metrics(runs, "exploration_coverage").groupby("task")):
        return None
    figure, axes = panels(2 * len(groups), 2)
    for left, right, (task, data) in zip(axes[::2], axes[1::2], groups, strict=True):
        bands(left, data, "method", "value", styles(runs["method"]), (0, np.inf))
        left.set_ylabel("SimHash cells visited")
        title(left, task)
        _curve(right, runs, task)
    return legend(figure, axes)


@styled
def plot_signals(runs: pd.DataFrame) -> Figure | None:
    """Each bonus and each schedule over time."""
    data = _metrics(runs, "train_*_bonus_*", "train_*_alpha", "train_*_beta", "train_*_epsilon")
    if not len(groups := data[~data["metric"].str.endswith("_std")].groupby(["task", "metric"])):
        return None
    figure, axes = panels(len(groups), 4, 1.9)
    for own, (names, part) in zip(axes, groups, strict=True):
        bands(
            own,
            part,
            "method",
            "value",
            styles(runs["method"]),
            (min(part["value"].min(), 0), np.inf),
        )
        title(own, *names)
    return legend(figure, axes)


@styled
def plot_influence(runs: pd.DataFrame) -> Figure | None:
    """Each agent's influence on the state's change (EECE, Eq. 8) over time."""
    data = _metrics(runs, "train_*_influence_agent_*")
    data["metric"] = data["metric"].str.replace("influence_", "")
    if not len(groups := data.groupby(["task", "method"])):
        return None
    figure, axes = panels(len(groups))
    for own, (names, part) in zip(axes, groups, strict=True):
        bands(own, part, "metric", "value", styles(data["metric"]), (0, np.inf))
        own.set_ylabel("influence (nats)")
        title(own, *names)
    return legend(figure, axes)


@styled
def plot_causal_weights(runs: pd.DataFrame) -> Figure | None:
    """The strongest subspaces: their last weight in each seed, and their mean over time."""
    data = _metrics(runs, "train_*_causal_weight_*")
    data["metric"] = data["metric"].str.replace("causal_weight_", "")
    if not len(groups := data.groupby(["task", "method"])):
        return None
    figure, axes = panels(2 * len(groups), 2, 2.6)
    for left, right, (names, part) in zip(axes[::2], axes[1::2], groups, strict=True):
        final = part.groupby(["metric", "seed"])["value"].last().unstack()
        final = final.loc[final.mean(axis=1).nlargest(STRONGEST).index[::-1]]
        rows = np.arange(len(final))
        left.barh(rows, final.mean(axis=1), tick_label=final.index, color="#56b4e9")
        left.plot(final.to_numpy(), rows, ".", color="black", markersize=3)
        left.set_xlabel("last causal weight (dots: seeds)")
        title(left, *names)
        history = part.pivot_table("value", "metric", "frames").loc[final.index]
        mesh = right.pcolormesh(
            history.columns, rows, history, shading="nearest", vmin=0, rasterized=True
        )
        figure.colorbar(mesh, label="causal weight")
        right.set_yticks([])
        left.set_ylim(-0.5, len(rows) - 0.5)
        frame_axis(right)
    return figure


@styled
def plot_visits(runs: pd.DataFrame) -> Figure | None:
    """Where the agents stood while training on a grid, summed over agents, in a mean run."""
    maps = {}
    for names, own in runs[runs["finished"]].groupby(["task", "method"]):
        files = [path for run in own["run"].unique() if (path := Path(run, VISITS)).is_file()]
        if files:
            maps[names] = np.mean([np.load(path).sum(0) for path in files], 0)
    if not maps:
        return None
    figure, axes = panels(len(maps), min(max(len({method for _, method in maps}), 3), 4), 2.6)
    norm = LogNorm(1, max(np.max(visits) for visits in maps.values()))
    for own, (names, visits) in zip(axes, maps.items(), strict=True):
        image = own.imshow(visits, norm=norm, interpolation="nearest")
        own.set(xlabel="x", ylabel="y")
        own.spines[:].set_visible(True)
        title(own, *names)
    figure.colorbar(image, ax=axes, label="visits (white: none)", shrink=0.7, aspect=30)
    return figure
