"""One function for each figure.

Each takes the result of ``load_runs``, draws its finished runs, and returns a Matplotlib figure,
or None when no run has what the figure shows.
"""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from benchmarl_explore.analysis import statistics, store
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
from benchmarl_explore.analysis.scores import limits, scored_by
from benchmarl_explore.analysis.selection import ordered
from benchmarl_explore.analysis.tables import normalised_scores

STRONGEST = 12
SEED_COLUMNS = 7


def _metrics(runs: pd.DataFrame, *kinds: str) -> pd.DataFrame:
    data = load_metrics(runs[runs["finished"]], *(p for kind in kinds for p in store.DRAWN[kind]))
    return data.assign(
        metric=data["metric"].astype(str).str.replace(r"^train_(agents_)?", "", regex=True)
    )


def _by_task(runs: pd.DataFrame) -> dict[str, pd.DataFrame]:
    runs = runs[runs["finished"]]
    return {task: runs[runs["task"] == task] for task in ordered(runs, "task")}


def _score_axis(axes: Axes, rows: pd.DataFrame) -> str:
    """Label the vertical axis with what one task's runs are scored by, which is returned."""
    (metric,) = scored_by(rows).values()
    unit = "deliveries" if rows["family"].iloc[0] == "rware" else "return"
    axes.set_ylabel("success rate" if metric == "success" else unit)
    if limits(rows, metric) == (0, 1):
        axes.set_ylim(-0.03, 1.03)
    return metric


def _curve(axes: Axes, rows: pd.DataFrame, looks: dict[str, dict[str, str]]) -> None:
    metric = _score_axis(axes, rows)
    low, high = limits(rows, metric)
    # The range of most returns is unknown, but a band need not take a sign that no run has had.
    low = max(low, 0) if (rows[metric] >= 0).all() else low
    high = min(high, 0) if (rows[metric] <= 0).all() else high
    bands(axes, rows, "method", metric, looks, (low, high))
    title(axes, rows["task"].iloc[0])


@styled
def plot_curves(runs: pd.DataFrame) -> Figure | None:
    """The greedy policy's success rate, or its return, on each task."""
    if not (tasks := _by_task(runs)):
        return None
    figure, axes = panels(len(tasks))
    looks = styles(ordered(runs, "method"))
    for panel, rows in zip(axes, tasks.values(), strict=True):
        _curve(panel, rows, looks)
    return legend(figure, axes, looks)


@styled
def plot_seeds(runs: pd.DataFrame) -> Figure | None:
    """Each seed's learning curve, in a panel for each task and method."""
    if not (tasks := _by_task(runs)):
        return None
    counts = [rows["method"].nunique() for rows in tasks.values()]
    columns = min(max(counts), SEED_COLUMNS)
    heights = [math.ceil(count / columns) for count in counts]
    figure = Figure((max(1.7 * columns + 0.5, 4), 1.6 * sum(heights) + 0.3), layout="constrained")
    grid, top = figure.add_gridspec(sum(heights), columns), 0
    looks = styles(ordered(runs, "method"))
    for (task, rows), height in zip(tasks.items(), heights, strict=True):
        first = None
        for index, method in enumerate(ordered(rows, "method")):
            panel = figure.add_subplot(grid[top * columns + index], sharex=first, sharey=first)
            first, metric = first or panel, _score_axis(panel, rows)
            seeds = rows[rows["method"] == method].groupby("seed")
            for _, seed in seeds:
                colour, marker = looks[method]["color"], "o" * (len(seed) == 1)
                panel.plot(seed["frames"], seed[metric], lw=0.9, alpha=0.6, c=colour, marker=marker)
            title(panel, task, f"{method}, n={len(seeds)}", width=28)
            frame_axis(panel, 3)
            if index % columns:
                panel.set_ylabel("")
                panel.tick_params(labelleft=False)
        top += height
    return figure


@styled
def plot_profiles(runs: pd.DataFrame, last: int = 3) -> Figure | None:
    """Performance profiles: each method's share of runs above a score, averaged over tasks."""
    if not (scores := normalised_scores(runs, last)[0]):
        return None
    figure, (panel,) = panels(1, height=2.6)
    looks = styles(ordered(runs, "method"))
    for method, samples in scores.items():
        # The share only changes at a run's score. The last step is carried on to 1.
        steps = np.unique(np.concatenate([[0], *samples]))
        steps = steps[steps < 1]
        edges, curves = np.append(steps, 1), statistics.profile(samples, steps)
        share, low, high = np.column_stack([curves, curves[:, -1]])
        colour, dash = looks[method]["color"], looks[method]["linestyle"]
        panel.step(edges, share, where="post", label=method, lw=1.3, color=colour, ls=dash)
        panel.fill_between(edges, low, high, step="post", color=colour, alpha=0.13, linewidth=0)
    panel.set(xlim=(0, 1), ylim=(-0.03, 1.03), xlabel="normalised score")
    panel.set_ylabel("share of runs above it")
    return legend(figure, [panel], looks)


@styled
def plot_coverage(runs: pd.DataFrame) -> Figure | None:
    """SimHash cells visited, beside the learning curve (EECE, Fig. 7)."""
    data = _metrics(runs, "coverage")
    if not (tasks := {k: rows for k, rows in _by_task(runs).items() if k in set(data["task"])}):
        return None
    figure, axes = panels(2 * len(tasks), 2)
    looks = styles(ordered(runs, "method"))
    for left, right, (task, rows) in zip(axes[::2], axes[1::2], tasks.items(), strict=True):
        bands(left, data[data["task"] == task], "method", "value", looks)
        left.set_ylabel("SimHash cells visited")
        title(left, task)
        _curve(right, rows, looks)
    return legend(figure, axes, looks)


@styled
def plot_signals(runs: pd.DataFrame) -> Figure | None:
    """Each bonus and each schedule over time."""
    data = _metrics(runs, "bonuses", "schedules")
    others = data["metric"].str.contains(r"_std$|(?:^|_)loss_alpha$")  # SAC has such a loss.
    if not len(groups := data[~others].groupby(["task", "metric"])):
        return None
    figure, axes = panels(len(groups), 4, 1.9)
    looks = styles(ordered(runs, "method"))
    for panel, (names, part) in zip(axes, groups, strict=True):
        bands(panel, part, "method", "value", looks)
        title(panel, *names)
    return legend(figure, axes, looks)


@styled
def plot_influence(runs: pd.DataFrame) -> Figure | None:
    """Each agent's influence on the state's change (EECE, Eq. 8) over time."""
    data = _metrics(runs, "influence")
    data["metric"] = data["metric"].str.replace("influence_", "")
    if not len(groups := data.groupby(["task", "method"])):
        return None
    figure, axes = panels(len(groups))
    looks = styles(ordered(data, "metric"))
    for panel, (names, part) in zip(axes, groups, strict=True):
        bands(panel, part, "metric", "value", looks)
        panel.set_ylabel("influence (nats)")
        title(panel, *names)
    return legend(figure, axes, looks)


@styled
def plot_causal_weights(runs: pd.DataFrame) -> Figure | None:
    """The strongest subspaces: their last weight in each seed, and their mean over time."""
    data = _metrics(runs, "causal_weights")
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
        end = runs[(runs["task"] == names[0]) & (runs["method"] == names[1])]["frames"].max()
        # Each estimate holds until the next.
        edges = [*history.columns, max(end, history.columns[-1])], np.arange(len(rows) + 1) - 0.5
        mesh = right.pcolormesh(*edges, history, vmin=0, rasterized=True)
        figure.colorbar(mesh, label="causal weight")
        right.set_yticks([])
        left.set_ylim(-0.5, len(rows) - 0.5)
        frame_axis(right)
    return figure


@styled
def plot_visits(runs: pd.DataFrame) -> Figure | None:
    """Where the agents stood while training on a grid, summed over agents, in a mean run."""
    maps, logs = {}, store.Logs()
    # Visits are known only for a whole run.
    for names, rows in runs[runs["finished"] & ~runs["cut"]].groupby(["task", "method"]):
        if found := [v for run in rows["run"].unique() if (v := logs.visits(run)) is not None]:
            maps[names] = np.mean(found, 0)
    if not maps:
        return None
    figure, axes = panels(len(maps), min(max(len({method for _, method in maps}), 3), 4), 2.6)
    norm = LogNorm(1, max(np.max(visits) for visits in maps.values()))
    for panel, (names, visits) in zip(axes, maps.items(), strict=True):
        image = panel.imshow(visits, norm=norm, interpolation="nearest")
        panel.set(xlabel="x", ylabel="y")
        panel.spines[:].set_visible(True)
        title(panel, *names)
    figure.colorbar(image, ax=axes, label="visits (white: none)", shrink=0.7, aspect=30)
    return figure
