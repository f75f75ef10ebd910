import csv
import io
import math
from pathlib import Path

import numpy as np
import pytest
from benchmarl import eval_results
from benchmarl.experiment import Experiment
from PIL import Image
from run_folders import log, write
from scipy import stats
from support import results_file, toy, train

from benchmarl_explore import UserError, analysis, run_folder
from benchmarl_explore.analysis import statistics
from benchmarl_explore_cli import main


def load():
    return analysis.load_runs("runs", warn=False)


def test_a_row_holds_numbers_worked_out_by_hand():
    write("a", 0, [0, 1, 0.4, 0.6], first=50)
    write("a", 1, [0, 0.2, 0.6, 0.8], first=150)
    write("a", 2, [0, 0, 0, 0.6])
    table = analysis.task_table(load(), last=2)
    (row,) = table.to_dict("records")
    assert (row["seeds"], row["seconds"], row["frames"]) == (3, 4, 400)
    assert (row["success"], row["return"]) == pytest.approx((0.5, 5))
    assert (row["return_low"], row["return_high"]) == pytest.approx(
        stats.ttest_1samp([5, 7, 3], 0).confidence_interval()
    )
    assert row["auc"] == pytest.approx((1.7 + 1.2 + 0.3) / 9)
    assert (row["first_success"], row["first_success_reached"]) == (150, 2)
    assert (row["to_threshold"], row["to_threshold_reached"]) == (400, 2)
    assert "150 (2/3)" in analysis.format_table(table)
    assert ">400 (1/3)" in analysis.format_table(analysis.task_table(load(), threshold=0.9))


def test_rare_and_reliable_success_are_told_apart():
    for seed in range(3):
        write("qmix", seed, [0.03] * 3)
        write("good", seed, [0.9] * 3)
    overall = analysis.overall_table(load()).set_index("method")
    assert overall["iqm"].to_dict() == pytest.approx({"good": 0.9, "qmix": 0.03})
    assert overall["improvement"]["good"] == 1
    assert "never (0/3)" in analysis.format_table(analysis.task_table(load()))


def test_iqm_and_improvement():
    scores, other = np.random.default_rng(0).integers(10, size=(2, 2, 6)).astype(float)
    value, low, high = statistics.interquartile_mean(list(scores))
    assert value == pytest.approx(np.sort(scores.ravel())[3:9].mean()) and low < value < high
    assert statistics.interquartile_mean(list(scores)) == (value, low, high)
    chance = np.mean(
        [stats.mannwhitneyu(a, b).statistic / 36 for a, b in zip(scores, other, strict=True)]
    )
    assert statistics.improvement(list(scores), list(other))[0] == pytest.approx(chance)
    # Resampling within tasks finds no spread when only the tasks differ.
    assert statistics.interquartile_mean([np.zeros(4), np.ones(4)]) == (0.5, 0.5, 0.5)
    assert math.isnan(statistics.interquartile_mean([np.ones(1)])[1])


def test_runs_with_different_settings_are_never_seeds_of_one_row():
    for seed, lr in enumerate([0.1, 0.1, 0.2]):
        write("a", seed, [1], config={"lr": lr})
    table = analysis.task_table(load())
    assert dict(zip(table["method"], table["seeds"], strict=True)) == {
        "a (experiment.lr=0.1)": 2,
        "a (experiment.lr=0.2)": 1,
    }


def test_on_policy_settings_do_not_split_the_runs_of_an_off_policy_algorithm():
    for seed in range(2):
        config = {"on_policy_minibatch_size": seed}
        write("iql", seed, [1], config=config, algorithm_config={"loss_function": "l2"})
        write("ippo", seed, [1], config=config, algorithm_config={"clip_epsilon": 0.2})
    table = analysis.task_table(load())
    assert dict(zip(table["method"], table["seeds"], strict=True)) == {
        "iql": 2,
        "ippo (experiment.on_policy_minibatch_size=0)": 1,
        "ippo (experiment.on_policy_minibatch_size=1)": 1,
    }


def test_algorithms_are_not_compared_across_task_settings_or_presets_in_silence():
    write("a", 0, [1])
    write("b", 0, [1], config={"lr": 0.2})
    record = write("c", 0, [1]) / run_folder.RECORD
    record.write_text(record.read_text().replace("config: {}", "config: {size: 9}"))
    runs = load()
    assert dict(zip(runs["method"], runs["task"], strict=True)) == {
        "a": "e/t",
        "b": "e/t",
        "c": "e/t (task.size=9)",
    }
    assert runs.attrs["notes"] == ["The algorithms on e/t ran with different experiment.lr."]


def test_whatever_is_left_out_is_named():
    write("a", 0, [1, 1])
    write("a", 3, [1, 1])
    write("b", 0, [1], task="e/other")
    named = {
        "repeats seed 0": write("a", 0, [0, 0]),
        "unfinished": write("a", 1, [0], finished=False),
        "NaN": write("a", 2, [math.nan]),
        "could not be read": (broken := write("a", 4, [0])),
        "no evaluation": (early := write("a", 5, [0])),
    }
    (broken / "r.json").write_text('{"e": {"t"')
    (early / "r.json").unlink()
    with pytest.warns(UserWarning):
        runs = analysis.load_runs("runs", "runs/0")
    for words, folder in named.items():
        assert any(words in note and str(folder) in note for note in runs.attrs["notes"])
    assert len(runs.attrs["notes"]) == 5
    assert "2 (+1 unfinished)" in analysis.format_table(table := analysis.task_table(runs))
    assert table["success"].tolist() == [1, 1]
    assert "b has no finished run on e/t" in analysis.overall_table(runs).attrs["notes"][1]


def test_opponents_get_a_row_each():
    write("a", 0, [0], groups={"cat_return": [10], "mouse_return": [-10]})
    table = analysis.task_table(load())
    assert dict(zip(table["task"], table["return"], strict=True)) == {
        "e/t [cat]": 10,
        "e/t [mouse]": -10,
    }


def test_names_stay_text(capsys):
    name = r"=cmd|<script>_x$\input{y}&%$"
    write(name, 0, [1, 1])
    assert main(["report", "runs", "--format", "csv", "--out", "out"]) == 0
    assert next(csv.DictReader(io.StringIO(capsys.readouterr().out)))["method"] == "'" + name
    page = Path("out/report.html").read_text()
    assert "<script>" not in page and "&lt;script&gt;" in page
    latex = r"=cmd\textbar{}\textless{}script\textgreater{}\_x\$\textbackslash{}input\{y\}\&\%\$"
    assert latex in Path("out/tasks.tex").read_text()
    assert r"=cmd\|\<script>" in Path("out/tasks.md").read_text()


def test_a_report_can_score_by_return(capsys):
    write("a", 0, [0.2, 0.6])
    assert (
        main(["report", "runs", "--by-return", "--return-threshold", "5", "--format", "csv"]) == 0
    )
    row = next(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert (float(row["auc"]), float(row["to_threshold"])) == (4, 200)


def test_only_unfinished_runs_still_give_a_report(capsys):
    write("a", 0, [1], finished=False)
    assert main(["report", "runs", "--out", "out"]) == 0
    assert "0 (+1 unfinished)" in capsys.readouterr().out


def test_bad_requests():
    Path("runs").mkdir()
    with pytest.raises(UserError, match="No results were found"):
        load()
    write("qmix", 0, [1])
    with pytest.raises(UserError, match="Nearest: qmix"):
        analysis.overall_table(load(), baseline="qmx")


def test_real_runs_ours_and_stock_give_every_figure(capsys):
    for algorithm in ("eece", "tmae"):
        for seed in (0, 1):
            train(algorithm, seed=seed)
    for seed, lr in enumerate([0.1, 0.1, 0.2]):
        train("qmix", seed=seed, lr=lr, host=Experiment, max_n_frames=160)
    capsys.readouterr()
    assert main(["report", ".", "--out", "out"]) == 0
    printed = capsys.readouterr()
    assert "left out" not in printed.err and "are compared after 120 frames" in printed.err
    seeds = {
        cells[2].strip(): cells[3].strip()
        for line in printed.out.splitlines()
        if len(cells := line.split("|")) > 8
    }
    assert (
        seeds["eece"],
        seeds["qmix (experiment.lr=0.1)"],
        seeds["qmix (experiment.lr=0.2)"],
    ) == ("2", "2", "1")
    for name in ("curves", "seeds", "coverage", "signals", "causal_weights", "influence", "visits"):
        assert np.std(Image.open(f"out/{name}.png")) > 5
        assert Path(f"out/{name}.pdf").read_bytes().startswith(b"%PDF")
    page = Path("out/report.html").read_text()
    assert page.count("data:image/png") == 7 and "http" not in page.split("<img")[0]
    assert np.load(next(Path().rglob(run_folder.VISITS))).sum((1, 2)).tolist() == [120, 120]


def test_a_causal_weight_is_drawn_until_the_next_estimate():
    log(write("tmae", 0, [0, 0, 1]), train_agents_causal_weight_door=[1.0])
    heat_map = analysis.plot_causal_weights(analysis.load_runs("runs")).axes[1]
    assert heat_map.get_xlim() == (100, 300)


def test_benchmarls_loaders_read_our_results():
    folders = [
        train(name, toy("Match"), save_folder="sweep/0").folder_name
        for name in ("eece", "eece_no_s")
    ]
    files = eval_results.get_raw_dict_from_multirun_folder("sweep")
    assert files == eval_results.load_and_merge_json_dicts([str(results_file(f)) for f in folders])
    assert set(files["custom"]["match"]) == {"eece", "eece_no_s"}
