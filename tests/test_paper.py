"""The table and the figures that go into a paper."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from run_folders import log, write

from benchmarl_explore import analysis
from benchmarl_explore.analysis import statistics
from benchmarl_explore_cli import main


def load():
    return analysis.load_runs("runs", warn=False)


def seeds(algorithm, scores, task="e/t", **options):
    return [write(algorithm, i, [score], task, **options) for i, score in enumerate(scores)]


def report(capsys, *options):
    assert main(["report", "runs", *options]) == 0
    lines = capsys.readouterr().out.splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "---" not in line]


def band_range(axes):
    heights = np.concatenate(
        [p.vertices[:, 1] for band in axes.collections for p in band.get_paths()]
    )
    return heights.min(), heights.max()


def test_the_best_and_its_ties_are_bold_at_a_common_budget(capsys):
    seeds("a", [0.8, 0.9, 1])
    seeds("b", [0.7, 0.8, 0.9])
    for seed in range(2):
        write("c", seed, [0.1, 1, 1])
    seeds("a", [0, 0], "e/unsolved")
    assert report(capsys, "--table", "paper") == [
        ["Task (success)", "Frames", "Seeds", "a", "b", "c"],
        [
            "e/t",
            "100",
            "2-3",
            "**0.90** [0.65, 1.00]",
            "**0.80** [0.55, 1.00]",
            "0.10 [0.10, 0.10]",
        ],
        ["e/unsolved", "100", "2", "0.00 [0.00, 0.00]", "n/a", "n/a"],
    ]


def test_nothing_is_bold_where_no_reward_was_found():
    seeds("a", [0, 0], success=False)
    assert not analysis.paper_table(load())["best"].any()


def test_a_wide_interval_does_not_earn_a_tie():
    seeds("best", [0.98, 0.99, 1])
    seeds("erratic", [0, 0, 1])
    seeds("single", [0.97])
    assert analysis.paper_table(load())["best"].tolist() == [True, False, True]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_returns_band_takes_no_sign_that_the_return_never_had(sign):
    seeds("a", [sign * 0.1, sign * 0.9], success=False)
    assert 0 in band_range(analysis.plot_curves(load()).axes[0])


def test_rows_columns_and_names_are_chosen(capsys):
    for task in ("e/t", "e/u", "other/v"):
        for name, score in (("qmix", 0.2), ("b", 0.4), ("c", 1)):
            write(name, 0, [score, score / 2], task)
    choice = ["--tasks", "e/u,e/*", "--methods", "qmix,b", "--name", "qmix", "QMIX"]
    assert report(capsys, *choice, "--table", "paper", "--frames", "0.1k") == [
        ["Task (success)", "Frames", "Seeds", "QMIX", "b"],
        ["e/u", "100", "1", "0.20", "**0.40**"],
        ["e/t", "100", "1", "0.20", "**0.40**"],
    ]
    assert report(capsys, *choice, "--table", "paper", "--metric", "return")[1][3] == "1.50"
    assert report(capsys, *choice, "--columns", "auc,seeds")[:2] == [
        ["Task", "Method", "AUC", "Seeds"],
        ["e/u", "QMIX", "0.15", "1"],
    ]
    assert report(capsys, *choice, "--table", "overall")[0][-1] == "P(better than QMIX)"


@pytest.mark.parametrize(
    "options, message",
    [
        ("--methods qmx", "Nearest: qmix"),
        ("--tasks e/", "Nearest: e/t"),
        ("--name qmx Q", "Nearest: qmix"),
        ("--name qmix vdn", "one name"),
        ("--columns sucess", "Nearest: success"),
        ("--frames lots", "such as 500000"),
        ("--frames 50", "100 or more"),
        ("--store kept --methods vdn", "without --tasks"),
        ("--out runs/0/r.json", "a folder"),
    ],
)
def test_a_bad_choice_is_refused(options, message, capsys):
    write("qmix", 0, [1])
    write("vdn", 0, [1])
    assert main(["report", "runs", *options.split()]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_latex_compiles():
    seeds(r"[a]_$\x{&%#^~", [0.1, 0.9], "[e]/t_1")
    seeds("λ=0.6, β", [-1, -2], "[e]/t_1", success=False)
    runs = load()
    tables = [analysis.paper_table(runs), analysis.task_table(runs), analysis.overall_table(runs)]
    body = "\n".join(analysis.format_table(table, "latex") for table in tables)
    head = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    Path("paper.tex").write_text(head + body + r"\end{document}", "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, input=b"")
    assert r"\textbf{5.00}" in body and "$-$15.00" in body


@pytest.mark.parametrize("task, scale, top", [("lbf/8x8", 1, 1), ("rware/tiny", 30, None)])
def test_foraging_and_the_warehouse_are_scored_by_return(task, scale, top):
    seeds("a", [0.1, 0.9], task, scale=scale, groups={"success": [1]})
    runs = load()
    (row,) = analysis.task_table(runs).to_dict("records")
    assert (row["scored_by"], row["auc"], row["success"]) == ("return", scale / 2, 1)
    (axes,) = analysis.plot_curves(runs).axes
    assert (row["return_low"], row["return_high"]) == pytest.approx(band_range(axes))
    assert row["return_low"] == 0 and row["return_high"] == (top or row["return_high"])


def test_bands_of_logged_metrics_hold_only_values_that_occurred():
    for folder, beta in zip(seeds("a", [1, 1]), [0.05, 0.8], strict=True):
        log(folder, train_agents_beta=[0.8, beta])
    assert band_range(analysis.plot_signals(load()).axes[0]) == (0.05, 0.8)


def test_the_loss_of_sacs_temperature_is_not_drawn_as_a_schedule():
    (folder,) = seeds("a", [1])
    names = ["alpha", "loss_alpha", "grad_norm_loss_alpha", "bonus_rnd", "bonus_rnd_std"]
    log(folder, **{f"train_agents_{name}": [0.8, 0.5] for name in names})
    panels = [axes for axes in analysis.plot_signals(load()).axes if axes.lines]
    assert [axes.get_title().split()[-1] for axes in panels] == ["alpha", "bonus_rnd"]


def test_a_profile_weighs_tasks_equally():
    seeds("a", [0, 0.5, 0.5, 1])
    seeds("a", [0.25, 1], "e/u")
    (axes,) = analysis.plot_profiles(load()).axes
    assert axes.lines[0].get_xydata().tolist() == [
        [0, 7 / 8],
        [0.25, 5 / 8],
        [0.5, 3 / 8],
        [1, 3 / 8],
    ]
    # Seeds are resampled within a task, so differences between tasks widen nothing.
    assert statistics.profile([np.zeros(3), np.ones(3)], np.array([0.5])).ravel() == pytest.approx(
        0.5
    )
    share, low, high = statistics.profile([np.arange(100.0)], np.array([49.5])).ravel()
    assert (share, low, high) == pytest.approx((0.5, 0.4, 0.6), abs=0.015)


def test_each_seed_has_its_curve():
    write("a", 0, [0, 1])
    write("a", 1, [0, 0.5])
    write("a", 2, [0], finished=False)
    write("b", 0, [0.2, 0.3])
    drawn = [[list(line.get_ydata()) for line in a.lines] for a in analysis.plot_seeds(load()).axes]
    assert drawn == [[[0, 1], [0, 0.5]], [[0.2, 0.3]]]
