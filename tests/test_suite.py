"""A study that is a list of sweeps."""

import shutil
from collections import Counter
from functools import cache
from pathlib import Path

import pytest
from benchmarl.algorithms import MasacConfig
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext
from test_cli import assert_all_used, composed, files
from test_sweeps import SMALL, runs

from benchmarl_explore import (
    UserError,
    algorithm_preset,
    analysis,
    experiment_preset,
    run_folder,
    yaml_files,
)
from benchmarl_explore.analysis import benchmark
from benchmarl_explore.commands import jobs


@cache
def planned(*arguments, study="benchmark"):
    with initialize_config_dir(str(yaml_files.CONF), version_base="1.3"):
        config = compose("run", [f"+study={study}"], return_hydra_config=True)
        context = HydraContext(GlobalHydra.instance().config_loader(), None)
        sweeper = Plugins.instance().instantiate_sweeper(
            hydra_context=context, task_function=None, config=config
        )
        overrides = OverridesParser.create().parse_overrides(list(arguments))
        (batch,) = sweeper.split_arguments(overrides, None)
    return [dict(item.split("=", 1) for item in job) for job in batch]


def having(found, **values):
    return [job for job in found if values.items() <= job.items()]


def test_every_cell_has_three_unseen_seeds_and_the_quick_study_is_a_part():
    cells = Counter(str(job | {"seed": 0}) for job in planned())
    assert set(cells.values()) == {3}
    assert {job["seed"] for job in planned()} == {"320", "321", "322", "330", "331", "332"}
    assert all(job in planned() for job in planned(study="quick"))


def test_the_store_has_every_run_of_the_benchmark_and_of_the_study_of_bonuses():
    runs = analysis.load_runs(benchmark.folder(), warn=False).drop_duplicates("run")
    runs = runs[~runs["run"].map(benchmark.is_earlier)]
    lengths = {
        (run.task.partition(" ")[0], run.twist, run.algorithm, str(run.seed)): run.length
        for run in runs.itertuples()
    }
    for job in planned() + planned(study="bonuses"):
        method = f"{job['algorithm']}+{job['bonus']}".removesuffix("+none")
        length = lengths[job["task"], job.get("task.twist", ""), method, job["seed"]]
        assert length == pytest.approx(int(job.get("experiment.max_n_frames", length)), 0.01)


def test_the_benchmarks_names_exist_and_its_settings_compose():
    examples = {job[key]: job for key in ("task", "algorithm") for job in planned()}
    for job in examples.values():
        assert yaml_files.find("task", job["task"]) and yaml_files.find(
            "algorithm", job["algorithm"]
        )
    # Composing is slow, so only one job for each set of keys.
    for job in {tuple(job): job for job in planned()}.values():
        cfg = composed("+study=benchmark", *map("=".join, job.items()))
        assert_all_used(jobs.arguments(cfg, job["task"]))


def test_scouts_ablations_have_three_checking_seeds_and_compose():
    found = planned(study="scout_ablations")
    assert set(Counter(str(job | {"seed": 0}) for job in found).values()) == {3}
    for job in having(found, seed="200"):
        cfg = composed("+study=scout_ablations", *map("=".join, job.items()))
        assert_all_used(jobs.arguments(cfg, job["task"]))


def test_the_study_of_bonuses_has_every_one_on_three_unseen_seeds():
    found = planned(study="bonuses")
    assert set(Counter(str(job | {"seed": 0}) for job in found).values()) == {3}
    assert min(int(job["seed"]) for job in found) >= 300
    dense = {job["bonus"] for job in having(found, task="vmas/balance")}
    assert dense == {file.stem for file in yaml_files.CONF.glob("bonus/*.yaml")} - {"custom"}
    for job in {tuple(job): job for job in found}.values():
        cfg = composed("+study=bonuses", *map("=".join, job.items()))
        assert_all_used(jobs.arguments(cfg, job["task"]))


def test_a_slice_keeps_its_cells_settings():
    chosen = planned("task=lle/level_5,smax/3m", "algorithm=qmix_plus,scout", "seed=322")
    assert len(chosen) == 4 and all(job in planned() for job in chosen)
    twisted = planned("task.twist=drip", "algorithm=tmae")
    assert twisted == having(planned(), algorithm="tmae", **{"task.twist": "drip"})
    with pytest.raises(HydraException, match=r"no task=grid/pas\. It has: grid/push_box"):
        planned("task=grid/pas")


def test_the_name_of_a_variant_chooses_it_and_another_name_renames():
    chosen = planned("algorithm.name=scout_no_floor", study="scout_ablations")
    named = having(planned(study="scout_ablations"), **{"algorithm.name": "scout_no_floor"})
    assert chosen and chosen == named
    renamed = [job | {"algorithm.name": "mine"} for job in planned("algorithm=scout")]
    assert planned("algorithm=scout", "algorithm.name=mine") == renamed
    with pytest.raises(HydraException, match=r"no algorithm\.name=mine\. It has: scout_no_"):
        planned("algorithm.name=scout_no_floor,mine", study="scout_ablations")


def test_another_algorithm_or_seed_runs_on_every_task():
    ours = having(planned(), algorithm="scout")
    assert {job["task"] for job in ours} == {job["task"] for job in planned()}
    assert planned("algorithm=vdn_plus") == [job | {"algorithm": "vdn_plus"} for job in ours]
    firsts = [job for job in planned() if job["seed"] in ("320", "330")]
    assert planned("seed=7") == [job | {"seed": "7"} for job in firsts]
    stock = planned("algorithm=masac", "bonus=rnd", "experiment.lr=1,2")
    assert len(stock) == 2 * len(ours) == len(having(stock, algorithm="masac", bonus="rnd"))


def test_a_studys_setting_is_left_out_for_an_algorithm_that_lacks_it():
    for algorithm, kept in (("scout", True), ("masac", False)):
        found = planned(f"algorithm={algorithm}", "task=smax/2s3z", study="scout_ablations")
        assert found and any("algorithm.gain_weight" in job for job in found) == kept


def test_stock_algorithms_get_a_network_for_each_agent_where_like_views_need_unlike_roles():
    tasks = {"lle/level_5": False, "grid/pass": False, "grid/push_box": True, "smax/3m": True}
    for task, shared in tasks.items():
        assert composed("algorithm=vdn", f"task={task}").experiment.share_policy_params == shared
        assert experiment_preset(task, stock=True).share_policy_params == shared
        assert experiment_preset(task).share_policy_params


@pytest.mark.parametrize(
    ("name", "task", "entropy"),
    [
        ("mappo", "grid/rooms_continuous", 0.002),
        ("ippo", "grid/pass", 0.002),
        ("mappo", "vmas/balance", 0),
    ],
)
def test_on_policy_learners_keep_some_entropy_on_the_grids(name, task, entropy):
    cfg = composed(f"algorithm={name}", f"task={task}", "bonus=tmae")
    built = jobs.arguments(cfg, task)["algorithm_config"].learner
    assert built == algorithm_preset(task, name) and built.entropy_coef == entropy


def test_an_algorithms_preset_yields_to_the_command_line_and_spares_other_kinds():
    given = composed("algorithm=mappo", "task=grid/pass", "algorithm.entropy_coef=0")
    assert given.algorithm.entropy_coef == 0
    assert algorithm_preset("grid/pass", "masac") == MasacConfig.get_from_yaml()
    with pytest.raises(UserError, match="mapo"):
        algorithm_preset("grid/pass", "mapo")


def test_a_users_method_runs_once_in_slices_and_resume_starts_what_is_missing(cli):
    Path("conf/algorithm").mkdir(parents=True)
    Path("conf/algorithm/mine.yaml").write_text("defaults: [vdn_plus, _self_]\nname: mine")
    study = ["run", "-m", "+study=quick", "algorithm=mine", "task.twist=decoy", *SMALL]
    study += ["--config-dir", "conf"]
    assert cli(*study, "seed=321")[0] == 0
    before = files(runs()["mine", 321])
    assert cli(*study)[0] == 0 and files(runs()["mine", 321]) == before
    assert sorted(runs()) == [("mine", seed) for seed in (320, 321, 322)]
    shutil.rmtree(runs()["mine", 322])
    assert "2 finished, 0 to continue, 1 to start" in cli("resume", "out")[1]
    record = run_folder.read_record(runs()["mine", 322])
    assert record["experiment"]["task"]["config"]["twist"] == "decoy"
    assert "left out" not in cli("report", "out")[1]
