"""The compact form of results."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from run_folders import log, rows, write

from benchmarl_explore import UserError, analysis, run_folder
from benchmarl_explore_cli import main

FILE = Path("kept/e_t.jsonl")


def load(*paths):
    return analysis.load_runs(*paths, warn=False)


def test_a_store_gives_the_numbers_and_figures_of_its_folders():
    for seed in (10, 9):
        folder = write("a", seed, [1 / 3, 1 / seed], first=seed, config={"lr": seed})
        log(folder, train_agents_beta=np.linspace(0.8, 0.05, 200), train_agents_loss=[1])
        np.save(folder / run_folder.VISITS, np.full((2, 3, 3), seed))
    write("a", 0, [0], "e/..u", groups={"x_return": [1], "y_return": [-1]})
    write("b", 0, [0], "e/..u", finished=False)
    assert main(["report", "runs", "--store", "kept"]) == 0
    before = load("runs").query("finished").drop(columns="run").reset_index(drop=True)
    shutil.rmtree("runs")
    after = load("kept")
    order = ["task", "seed", "frames"]
    pd.testing.assert_frame_equal(
        after.drop(columns="run").sort_values(order, ignore_index=True),
        before.sort_values(order, ignore_index=True),
        check_exact=True,
    )
    assert sorted(path.name for path in Path("kept").glob("*.jsonl")) == ["e___u.jsonl", FILE.name]
    assert set(after["commit"]) == {"abc"}
    beta = analysis.load_metrics(after, "train_*").query("seed == 9")
    assert len(beta) == 30
    assert beta[["frames", "value"]].iloc[[0, -1]].to_numpy().tolist() == [
        [100, 0.8],
        [20000, 0.05],
    ]
    assert analysis.plot_visits(after).axes[0].images[0].get_array().max() == 20


def test_adding_changes_only_the_new_runs_line():
    write("a", 2, [1])
    write("b", 0, [1])
    assert analysis.store_runs("runs", into="kept") == 2
    first = FILE.read_text().splitlines()
    write("a", 10, [1])
    assert analysis.store_runs("runs", into="kept") == 1
    assert FILE.read_text().splitlines()[::2] == first
    runs = load("kept", "runs")
    assert rows(runs) == {("e/t", "a"): 2, ("e/t", "b"): 1} and not runs.attrs["notes"]


def test_only_the_same_run_trained_for_longer_replaces_a_line():
    write("a", 0, [0.1], where="short", config={"max_n_frames": 100})
    write("a", 0, [0.1, 1], where="long", config={"max_n_frames": 200})
    write("a", 0, [0.2, 0], where="another", config={"max_n_frames": 200})
    added = [analysis.store_runs(name, into="kept") for name in ("short", "long", "short")]
    assert added == [1, 1, 0] and load(FILE)["success"].tolist() == [0.1, 1]
    analysis.store_runs("another", into="kept")
    assert len(FILE.read_text().splitlines()) == 2


@pytest.mark.parametrize("old, new", [('"seconds":4', '"seconds":"N/A"'), ("[100]", "[100,200]")])
def test_a_line_with_a_bad_value_is_named(old, new):
    write("a", 0, [1])
    analysis.store_runs("runs", into="kept")
    FILE.write_text(FILE.read_text().replace(old, new))
    with pytest.raises(UserError, match="Line 1"):
        load("kept")


@pytest.mark.parametrize("line", ["<<<<<<< HEAD", '{"stored_run": 99}', '{"stored_run": 1}'])
def test_a_damaged_line_is_named_and_never_overwritten(line):
    write("a", 0, [1])
    analysis.store_runs("runs", into="kept")
    FILE.write_text(text := f"{line}\n{FILE.read_text()}")
    runs = load("kept")
    assert rows(runs) == {("e/t", "a"): 1} and f"Line 1 of {FILE}" in runs.attrs["notes"][0]
    write("a", 1, [1])
    with pytest.raises(UserError, match="Line 1"):
        analysis.store_runs("runs", into="kept")
    assert FILE.read_text() == text


@pytest.mark.parametrize("frames", [250, 400])
@pytest.mark.parametrize("length", [{"max_n_frames": 400}, {"max_n_frames": 900, "max_n_iters": 4}])
def test_a_run_that_diverged_counts_with_its_last_evaluation(frames, length):
    config = length | {"evaluation_interval": 100}
    write("a", 0, [0, 1, 1, 1], config=config, summary={"frames": 400})
    ending = {"diverged": True, "frames": frames}
    write("a", 1, [0, 0.2], config=config, finished=False, summary=ending)
    assert analysis.store_runs("runs", into="store") == 2
    for runs in (load("runs"), load("store")):
        (row,) = (table := analysis.task_table(runs)).to_dict("records")
        assert (row["seeds"], row["diverged"], row["frames"]) == (2, 1, 400)
        assert row["success"] == pytest.approx(0.6)
        assert "2, 1 diverged" in analysis.format_table(table)
        assert "diverged, and keep their last evaluation" in runs.attrs["notes"][0]
    before = analysis.task_table(analysis.load_runs("store", frames=200, warn=False))
    assert (before["seeds"].item(), before["diverged"].item()) == (2, 0)
