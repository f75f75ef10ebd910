"""Rewrites the tables and figures of docs/results.md and the README from results/.

With folders as arguments, it first adds their finished runs to results/.
"""

import argparse
import re
from pathlib import Path

import pandas as pd

from benchmarl_explore import analysis
from benchmarl_explore.analysis.cells import table_cells
from benchmarl_explore.analysis.formats import format_cells
from benchmarl_explore.tasks.grid.twists import TWISTS

ROOT = Path(__file__).parents[1]
RESULTS, FIGURES = ROOT / "results", ROOT / "docs" / "figures"
PAGES = [ROOT / "README.md", ROOT / "docs" / "results.md"]
WEIGHED_TASK = "smax/5m_vs_6m"
BY_RETURN = ["vmas/dispersion"]  # Success is too rare there to tell methods apart.

MAIN = ["qmix", "vdn", "qmix_plus", "rnd", "eece", "tmae", "scout"]
GRIDS = ["grid/push_box", "grid/pass", "grid/secret_room"]
BATTLES = ["smax/3m", "smax/2s3z"]
OTHERS = ["vmas/dispersion", "pettingzoo/simple_spread", "lbf/8x8_2p_2f_coop"]
ROOMS = [f"grid/rooms (task.twist={twist})" for twist in TWISTS]
# For each block of a page: its tasks, and patterns for its methods in order.
TABLES = {
    "grids": (GRIDS, MAIN),
    "rooms": (ROOMS, MAIN),
    "battles": (BATTLES, MAIN),
    "outnumbered": ([WEIGHED_TASK], MAIN),
    "units": (["smax/3m"], ["qmix_plus", ".*_units"]),
    "others": (OTHERS, MAIN),
    "noise": (["custom/torchrl"], MAIN),
    "football": (["grf/academy_3_vs_1_with_keeper"], MAIN),
    "tmae": (["grid/push_box"], ["tmae.*", "rnd", "qmix_plus"]),
    "eece": (["grid/push_box"], ["eece(_no_.*)?", "qmix_plus"]),
    "cache": (["smax/3m"], ["eece", "eece_exact"]),
    "diagnosis": (["grid/secret_room"], ["eece.*", "tmae", "scout"]),
}


def marks(runs: pd.DataFrame, rows: pd.DataFrame) -> list[str]:
    """A dagger for each row of a scout whose runs name no commit, and so had the earlier rules."""
    old = runs[runs["commit"].isna() & runs["algorithm"].str.startswith("scout")]
    pairs = set(zip(old["task"], old["method"], strict=True))
    return [" †" * (pair in pairs) for pair in zip(rows["task"], rows["method"], strict=True)]


def comparison(runs: pd.DataFrame, tasks: list[str], methods: list[str]) -> str:
    """A row for each task and method, with every seed's final score."""
    rows, every = analysis.task_table(runs), analysis.run_table(runs).sort_values("seed")
    rows = pd.concat(
        rows[(rows["task"] == task) & rows["method"].str.fullmatch(pattern)]
        for task in tasks
        for pattern in methods
    )
    cells = table_cells(rows)
    scores = every.groupby(["task", "method"])["score"]
    each = scores.agg(lambda seeds: ", ".join(f"{round(score, 2):.3g}" for score in seeds))
    cells["Each seed"] = each[pd.MultiIndex.from_frame(cells[["Task", "Method"]])].to_numpy()
    cells["Final"] = cells["Success"].where(
        rows["scored_by"].to_numpy() == "success", cells["Return"]
    )
    cells["Method"] += marks(runs, rows)
    cells["Task"] = cells["Task"].str.replace(r".*twist=(\w+)\)", r"\1", regex=True)
    cells["Task"] = cells["Task"] + ", " + cells["Frames"]
    cells["Task"] = cells["Task"].mask(cells["Task"] == cells["Task"].shift(), "")
    cells = cells.rename(columns={"Task": "Task, frames", "To threshold": "To 80%"})
    shown = ["Task, frames", "Method", "Final", "Each seed", "First success", "To 80%", "Coverage"]
    return format_cells(cells[shown])


def headline(runs: pd.DataFrame) -> str:
    """Mean final success and the number of seeds, with a column for each method."""
    rows = analysis.task_table(runs)
    rows["cell"] = rows["success"].map("{:.0%}".format) + rows["seeds"].map(" ({})".format)
    rows["cell"] += marks(runs, rows)
    wide = rows.pivot(index="task", columns="method", values="cell")
    wide = wide.reindex(index=[*GRIDS, *BATTLES, WEIGHED_TASK], columns=MAIN).fillna("not run")
    return format_cells(wide.rename_axis("Task").reset_index())


def causal_weights(runs: pd.DataFrame) -> str:
    """The weight of each kind of feature, summed over units, in the second half of each run."""
    kinds = ["enemy_health", "ally_health", "_x", "_y", "ally_cooldown", "enemy_cooldown"]
    logged = analysis.load_metrics(runs[runs["task"] == WEIGHED_TASK], "train_*_causal_weight_*")
    rows = []
    for (method, seed), weights in logged.groupby(["method", "seed"]):
        late = weights[weights["frames"] > weights["frames"].max() / 2]
        means = late.groupby("metric")["value"].mean()
        names = means.index.str.replace(r"_\d+_", "_", regex=True)
        sums = {kind: means[names.str.endswith(kind)].sum() for kind in kinds}
        cells = {kind.replace("_", " ").strip(): f"{total:.2f}" for kind, total in sums.items()}
        rows.append({"Method, seed": f"{method}, {seed}"} | cells)
    return format_cells(pd.DataFrame(rows))


def load() -> pd.DataFrame:
    """The stored runs."""
    runs = analysis.load_runs(RESULTS, warn=False)
    runs.loc[runs["task"].isin(BY_RETURN), "success"] = float("nan")
    return runs


def rewritten(page: Path, runs: pd.DataFrame) -> str:
    """The text of ``page``, with each marked block made afresh."""

    def block(match: re.Match[str]) -> str:
        name = match[1]
        if name in TABLES:
            table = comparison(runs, *TABLES[name])
        else:
            table = headline(runs) if name == "headline" else causal_weights(runs)
        return f"<!-- table: {name} -->\n\n{table}\n<!-- end -->"

    return re.sub(r"<!-- table: (\w+) -->.*?<!-- end -->", block, page.read_text(), flags=re.S)


def main() -> None:
    """Store the runs given, then write the pages and figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    if folders := parser.parse_args().folders:
        analysis.store_runs(*folders, into=RESULTS)
    runs = load()
    for note in runs.attrs["notes"]:
        print(f"note: {note}")
    for page in PAGES:
        page.write_text(rewritten(page, runs))
    FIGURES.mkdir(exist_ok=True)
    for name, tasks in {"grids": GRIDS, "smax": [*BATTLES, WEIGHED_TASK], "others": OTHERS}.items():
        chosen = runs[runs["task"].isin(tasks) & runs["method"].isin(MAIN)]
        if (figure := analysis.plot_curves(chosen)) is not None:
            for band in [band for axes in figure.axes for band in axes.collections]:
                band.remove()  # Seven overlapping bands hide the lines. The tables have intervals.
            figure.savefig(FIGURES / f"{name}.png", dpi=110)


if __name__ == "__main__":
    main()
