"""Which runs a report finds, which it pools, and how it prints them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from run_folders import log, rows, write

from benchmarl_explore import analysis, run_folder
from benchmarl_explore_cli import main


def load(**options):
    return analysis.load_runs("runs", warn=False, **options)


@pytest.mark.parametrize("name", ["export", "videos", "buffer_size", "checkpoints", ".scratch"])
def test_runs_are_found_whatever_their_folders_are_called(name):
    write("a", 0, [1], where=f"runs/{name}/run")
    write("a", 1, [1], where=f"runs/other/{name}")
    assert rows(load()) == {("e/t", "a"): 2}


def test_linked_and_nested_runs_are_found_and_other_json_files_are_not_runs():
    first = write("a", 0, [1])
    write("a", 1, [1], where=first / "export" / "branch")
    (first / "export" / "policy.json").write_text('{"inputs": []}')
    (first / "notes.json").write_text("[]")
    Path("runs/link").symlink_to(write("a", 2, [1], where="elsewhere/run").resolve())
    Path("runs/loop").symlink_to(Path("runs").resolve())
    runs = load()
    assert rows(runs) == {("e/t", "a"): 3} and not runs.attrs["notes"]


@pytest.mark.parametrize(
    "first, second",
    [
        ({"package_mass": 5}, {"package_mass": 5.0}),
        ({"mass": 0.001}, {"mass": "1e-3"}),
        ({"size": [5, {"a": 1, "b": 2}]}, {"size": [5.0, {"b": 2.0, "a": 1}]}),
        ({"shared": True}, {"shared": 1}),
        ({"kwargs": None}, {"kwargs": {}}),
        ({"batched": False}, {}),
    ],
)
def test_two_spellings_of_a_setting_are_one_task(first, second):
    write("a", 0, [1], task_config=first)
    write("b", 0, [0.5], task_config=second)
    runs = load()
    assert set(runs["task"]) == {"e/t"}
    assert analysis.overall_table(runs)["iqm"].tolist() == [1, 0.5]


@pytest.mark.parametrize(
    "section, first, second",
    [
        ("algorithm_config", {"compile": True}, {"compile": False}),
        ("algorithm_config", {"_class_": "old.Config"}, {"_class_": "new"}),
        ("critic_model_config", {"_is_critic": True}, {"_is_critic": False}),
        ("model_config", {"_class_": "a.b.UnitsConfig"}, {"_class_": "units"}),
        ("compiled", True, False),
    ],
)
def test_how_a_run_was_computed_does_not_split_its_row(section, first, second):
    write("a", 0, [1], **{section: first})
    write("a", 1, [1], **{section: second})
    assert rows(load()) == {("e/t", "a"): 2}


def test_models_that_differ_only_in_class_are_kept_apart():
    for seed, name in enumerate(["GruConfig", "LstmConfig"]):
        write("a", seed, [1], model_config={"_class_": f"benchmarl.models.{name}", "size": 8})
    assert set(load()["method"]) == {"a (model=gru)", "a (model=lstm)"}


def test_runs_of_different_lengths_get_a_row_each():
    write("a", 0, [0])
    write("a", 1, [0, 1, 1])
    table = analysis.task_table(load(), last=1)
    assert table[["method", "frames", "success"]].to_numpy().tolist() == [
        ["a (frames=100)", 100, 0],
        ["a (frames=300)", 300, 1],
    ]


def test_a_longer_run_has_no_advantage_across_tasks():
    write("a", 0, [0.5])
    write("b", 0, [0.25, 1, 1])
    overall = analysis.overall_table(load())
    assert overall["iqm"].tolist() == [0.5, 0.25]
    assert "compared after 100 frames" in overall.attrs["notes"][0]


def test_a_frame_budget_cuts_and_pools_the_runs_that_reach_it():
    log(write("a", 0, [0, 0.5, 1], first=250, config={"max_n_frames": 300}), x=[1, 2, 3])
    write("a", 1, [0, 0.7], first=150, config={"max_n_frames": 200})
    write("a", 2, [0, 0.3, 1], first=50, config={"max_n_frames": 900}, finished=False)
    runs = load(frames=200)
    (row,) = analysis.task_table(runs, last=1).to_dict("records")
    assert (row["method"], row["seeds"], row["frames"], row["success"]) == ("a", 3, 200, 0.5)
    assert row["first_success_reached"] == 2 and np.isnan(row["seconds"])
    assert analysis.load_metrics(runs, "x")["value"].tolist() == [1, 2]


def test_a_budget_does_not_pool_runs_whose_schedule_follows_their_length():
    for seed, length in enumerate([100, 200]):
        config = {"max_n_frames": length, "exploration_anneal_frames": None}
        write("a", seed, [1] * (length // 100), config=config)
    assert load(frames=100)["method"].nunique() == 2


def test_a_run_that_stopped_once_solved_keeps_its_score_to_the_end():
    config = {"max_n_frames": 450, "evaluation_interval": 100}
    write("a", 0, [0, 1], config=config)
    write("a", 1, [0] * 5, config=config)
    runs = load()
    assert runs.query("seed == 0")["frames"].tolist() == [100, 200, 300, 400, 500]
    table = analysis.paper_table(runs)
    assert table[["frames", "seeds", "value"]].to_numpy().tolist() == [[500, 2, 0.5]]


def test_a_summary_that_was_cut_short_is_completed():
    log(folder := write("a", 0, [1]), exploration_first_success_frame=[30])
    (folder / run_folder.SUMMARY).write_text("finished: true")
    assert load()["first_success"].tolist() == [30]


def test_a_finished_run_is_preferred_to_an_unfinished_repeat():
    write("a", 0, [1])
    write("a", 0, [0, 0], finished=False)
    assert analysis.task_table(load())["success"].tolist() == [1]


def test_equal_returns_are_not_scored_as_zero():
    for name, rate in (("a", 1), ("b", 0.5)):
        write(name, 0, [rate])
        write(name, 0, [1], task="e/flat", success=False)
    overall = analysis.overall_table(load())
    assert overall["iqm"].tolist() == [1, 0.5] and "e/flat" in overall.attrs["notes"][0]


@pytest.mark.parametrize(
    "values, printed",
    [
        ([0.011, 0.014], ["0.011", "0.014"]),
        ([0.111, 0.114, 0.9], ["0.111", "0.114", "0.900"]),
        ([-1000.1, -1000.4], ["-1000.1", "-1000.4"]),
        ([0.002, 0.9], ["0.002", "0.900"]),
        ([0.3, 0.1 + 0.2, -1e-17], ["0.30", "0.30", "0.00"]),
    ],
)
def test_different_means_are_printed_differently(values, printed):
    for index, value in enumerate(values):
        write(f"m{index}", 0, [value / 10], success=False)
    lines = analysis.format_table(analysis.task_table(load())).splitlines()[2:]
    assert [line.split("|")[5].strip() for line in lines] == printed


@pytest.mark.parametrize(
    "text", ["", "finished: tr", "{", "- 1", "finished: true\nseconds: x", "\0"]
)
def test_a_damaged_summary_is_made_up_from_the_logs(text):
    for seed, curve in enumerate([[0, 1], [0]]):
        folder = write("a", seed, curve, config={"max_n_frames": 200})
        log(folder, exploration_coverage=[5, 7], exploration_first_success_frame=[30, 30])
        (folder / run_folder.SUMMARY).write_text(text)
    runs = load()
    (row,) = analysis.task_table(runs).to_dict("records")
    assert (row["seeds"], row["unfinished"], row["coverage"], row["first_success"]) == (1, 1, 7, 30)
    assert "summary.yaml is missing or damaged" in runs.attrs["notes"][0]


def test_damaged_logs_cost_only_their_damaged_rows(capsys):
    folder = write("a", 0, [0, 1, 1])
    path = log(folder, exploration_coverage=[]) / "exploration_coverage.csv"
    path.write_bytes(b'\xef\xbb\xbf0,5\r\n\r\n\0\xff\0\n1,\n"2","9"\n3,1')
    (folder / run_folder.VISITS).touch()
    assert main(["report", "runs", "--out", "out"]) == 0
    printed = capsys.readouterr().err
    assert f"note: {path} has 2 row(s)" in printed and "visits.npy is damaged" in printed
    with pytest.warns(UserWarning):
        assert analysis.load_metrics(load(), "*coverage")["value"].tolist() == [5, 9]


def test_a_stock_run_outlives_a_damaged_log():
    folder = write("a", 0, [0, 1])
    (folder / run_folder.RECORD).unlink()
    (log(folder) / "timers_total_time.csv").touch()
    assert rows(load()) == {("e/t", "a"): 1}


def test_a_half_written_evaluation_does_not_change_what_a_task_is_scored_by():
    write("a", 0, [0, 1])
    path = write("a", 1, [0, 0.5], finished=False) / "r.json"
    data = json.loads(path.read_text())
    del data["e"]["t"]["a"]["seed_1"]["step_2"]["success"]
    path.write_text(json.dumps(data))
    assert analysis.task_table(load())["scored_by"].tolist() == ["success"]


def test_a_copy_of_a_run_is_not_another_seed():
    shutil.copytree(write("a", 0, [1]), "runs/backup")
    assert rows(load()) == {("e/t", "a"): 1}


@pytest.mark.parametrize(
    ("options", "unfinished"),
    [
        ([], 2),
        (["--tasks", "e/u"], 1),
        (["--methods", "a", "--name", "e/t", "Task"], 1),
        (["--tasks", "e/u", "--methods", "a"], 0),
    ],
)
def test_notes_are_about_the_chosen_runs(options, unfinished, capsys):
    for algorithm in "ab":
        for task in ("e/t", "e/u"):
            write(algorithm, 0, [1], task)
    write("a", 1, [1], "e/t", finished=False)
    write("b", 1, [1], "e/u", finished=False)
    assert main(["report", "runs", *options]) == 0
    assert capsys.readouterr().err.count("is unfinished") == unfinished
