"""Rewrites the tables and figures that a Markdown page asks for. See ``docs/analysis.md``."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import mode

import pandas as pd

from benchmarl_explore.analysis.benchmark import is_earlier
from benchmarl_explore.analysis.cells import table_cells
from benchmarl_explore.analysis.figures import plot_curves
from benchmarl_explore.analysis.formats import format_cells
from benchmarl_explore.analysis.loading import load_metrics
from benchmarl_explore.analysis.tables import run_table, task_table
from benchmarl_explore.errors import UserError, unknown

BLOCK = re.compile(
    r"^(<!-- report\s+(\w+)([^>]*)-->)(?:(?!<!-- report).)*?<!-- end -->", re.S | re.M
)
NOT_RUN, DAGGER = "not run", " †"


def _matches(label: str, patterns: Iterable[str]) -> bool:
    """Whether a label, without the settings that follow its name, fits a pattern."""
    return any(fnmatchcase(label.partition(" ")[0], pattern) for pattern in patterns)


def _expanded(patterns: Sequence[str], labels: Iterable[str]) -> list[str]:
    """The labels that fit each pattern in turn. A plain name that fits none stands for itself."""
    known = sorted(set(labels))
    found = ([x for x in known if _matches(x, [p])] or [p] * ("*" not in p) for p in patterns)
    return list(dict.fromkeys(label for labels in found for label in labels))


@dataclass
class Block:
    """The options of one block, each a list."""

    tasks: Sequence[str] = ("*",)
    methods: Sequence[str] = ("*",)
    having: Sequence[str] = ("*",)
    by_return: Sequence[str] = ()
    features: Sequence[str] = ()
    file: Sequence[str] = ()

    @classmethod
    def parse(cls, text: str) -> "Block":
        """From ``NAME=A,B`` options. A line may break after a comma."""
        options = dict(word.partition("=")[::2] for word in re.sub(r",\s+", ",", text).split())
        for name in options.keys() - (known := {field.name for field in fields(cls)}):
            raise unknown("option of a block", name, known)
        return cls(**{name: value.split(",") for name, value in options.items()})

    def choose(self, runs: pd.DataFrame) -> pd.DataFrame:
        """The block's runs, in its order."""

        def fit(column: str, patterns: Sequence[str]) -> pd.Series:
            return runs[column].isin([x for x in runs[column].unique() if _matches(x, patterns)])

        tasks = runs["task"][fit("method", self.having)].unique()
        runs = runs[
            fit("task", self.tasks) & fit("method", self.methods) & runs["task"].isin(tasks)
        ]
        runs = runs.assign(success=runs["success"].mask(fit("task", self.by_return)))
        runs.attrs["task"] = _expanded(self.tasks, runs["task"].unique())
        runs.attrs["method"] = _expanded(self.methods, runs["method"].unique())
        return runs


def _rows(runs: pd.DataFrame) -> pd.DataFrame:
    """The cells of the table by task, with each row's final score and its mark."""
    rows = task_table(runs)
    by_success, cells = rows["scored_by"] == "success", table_cells(rows)
    old = set(runs[runs["earlier"]].groupby(["task", "method"]).groups)
    return cells.assign(
        Final=cells["Success"].where(by_success, cells["Return"]),
        Mean=rows["success"]
        .map("{:.0%}".format)
        .where(by_success, cells["Return"].str.split().str[0]),
        Mark=[DAGGER * (pair in old) for pair in zip(rows["task"], rows["method"], strict=True)],
    )


def _matrix(runs: pd.DataFrame, block: Block) -> str:
    rows, table = [] if runs.empty else _rows(runs).to_dict("records"), []
    for task in runs.attrs["task"]:
        own = [row for row in rows if row["Task"] == task]
        frames = mode([row["Frames"] for row in own] or [""])
        cells = dict.fromkeys(runs.attrs["method"], NOT_RUN)
        for row in own:
            length = f" at {row['Frames']}" * (row["Frames"] != frames)
            cells[row["Method"]] = f"{row['Mean']} ({row['Seeds']}){length}{row['Mark']}"
        table.append({"Task": task, "Frames": frames} | cells)
    return format_cells(pd.DataFrame(table)) if table else ""


def _seeds(runs: pd.DataFrame, block: Block) -> str:
    cells, scores = _rows(runs), run_table(runs).sort_values("seed").groupby(["task", "method"])
    each = scores["score"].agg(lambda seeds: ", ".join(f"{round(x, 2):.3g}" for x in seeds))
    cells["Each seed"] = each[pd.MultiIndex.from_frame(cells[["Task", "Method"]])].to_numpy()
    cells["Method"] += cells["Mark"]
    cells["Task"] += ", " + cells["Frames"]
    cells["Task"] = cells["Task"].mask(cells["Task"] == cells["Task"].shift(), "")
    cells = cells.rename(columns={"Task": "Task, frames", "To threshold": "To 80%"})
    shown = ["Task, frames", "Method", "Final", "Each seed", "AUC", "First success", "To 80%"]
    return format_cells(cells[[*shown, "Coverage"]])


def _weights(runs: pd.DataFrame, block: Block) -> str:
    logged, rows = load_metrics(runs, "train_*_causal_weight_*"), []
    old = set(runs["run"][runs["earlier"]])
    for (method, seed, run), weights in logged.groupby(["method", "seed", "run"]):
        late = weights[weights["frames"] > weights["frames"].max() / 2]
        means = late.groupby("metric")["value"].mean()
        names = [name.partition("_causal_weight_")[2] for name in means.index]
        rows.append(
            {"Method": method + DAGGER * (run in old), "Seed": str(seed)}
            | {p: f"{means[[_matches(x, [p]) for x in names]].sum():.2f}" for p in block.features}
        )
    return format_cells(pd.DataFrame(rows)) if rows else ""


def _commits(runs: pd.DataFrame, block: Block) -> str:
    runs = runs.drop_duplicates("run")
    commits = runs["commit"].fillna("not recorded").str.replace(r"(\w{7})\w{33}", r"\1", regex=True)
    rows = [
        {
            "Commit": commit + DAGGER * old,
            "Runs": str(len(part)),
            "Seeds": " to ".join(map(str, sorted({part["seed"].min(), part["seed"].max()}))),
            "Methods": ", ".join(sorted(part["algorithm"].unique())),
        }
        for (old, commit), part in runs.groupby(["earlier", commits])
    ]
    return format_cells(pd.DataFrame(rows))


def _curves(runs: pd.DataFrame, block: Block) -> str:
    if len(block.file) != 1 or not re.fullmatch(r"[\w-][\w/-]*\.png", block.file[0]):
        raise UserError("A block of curves needs file=NAME.png, in or below the page's folder.")
    old = ", ".join(m for m in runs.attrs["method"] if m in set(runs["method"][runs["earlier"]]))
    return f"![Mean score over seeds]({block.file[0]})\n" + (
        old and f"\nThe figure includes runs by an earlier version of: {old}.\n"
    )


def _draw(runs: pd.DataFrame, path: Path) -> None:
    figure = plot_curves(runs)
    assert figure is not None
    for axes in figure.axes:
        for band in list(axes.collections):
            band.remove()  # Many overlapping bands hide the lines. The tables have intervals.
        axes.relim()
        axes.autoscale_view()
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)


KINDS: dict[str, Callable[[pd.DataFrame, Block], str]] = {
    "matrix": _matrix,
    "seeds": _seeds,
    "weights": _weights,
    "commits": _commits,
    "curves": _curves,
}


def _prepared(runs: pd.DataFrame) -> pd.DataFrame:
    """The finished runs. A twist is in its task's name, even if no run has another."""
    runs = runs[runs["finished"]].copy()
    runs.attrs = {}
    parts = runs["task"].str.replace(r" \(task\.twist=\w+\)", "", regex=True).str.partition(" ")
    twists = (":" + runs["twist"]).where(runs["twist"] != "", "")
    old = [location for location in runs["run"].unique() if is_earlier(location)]
    return runs.assign(task=parts[0] + twists + parts[1] + parts[2], earlier=runs["run"].isin(old))


def filled(page: Path, runs: pd.DataFrame, draw: bool = True) -> str:
    """The text of ``page`` with each block made afresh.

    Args:
        page: a Markdown file.
        runs: from :func:`load_runs`.
        draw: also write the figures that the text links to.
    """
    runs, text = _prepared(runs), page.read_text("utf-8")

    def fill(match: re.Match[str]) -> str:
        if (kind := match[2]) not in KINDS:
            raise unknown("kind of block", kind, KINDS)
        chosen = (block := Block.parse(match[3])).choose(runs)
        body = KINDS[kind](chosen, block) if len(chosen) or kind == "matrix" else ""
        if draw and body and kind == "curves":
            _draw(chosen, page.parent / block.file[0])
        return "\n".join([match[1], "", body or "Not run.\n", "<!-- end -->"])

    if not 0 < len(BLOCK.findall(text)) == len(re.findall("^<!-- report", text, re.M)):
        raise UserError(f"{page} needs blocks, each from <!-- report KIND --> to <!-- end -->.")
    return BLOCK.sub(fill, text)
