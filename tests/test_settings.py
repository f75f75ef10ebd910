"""A setting that the user gives is applied or refused."""

from pathlib import Path

import pytest
from support import build, task_of
from test_sweeps import PASS, SMALL

from benchmarl_explore import UserError, open_run, run_folder
from benchmarl_explore.commands.overrides import quote


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("+sead=3", "'sead'. Nearest: seed"),
        ("+algorithm.explorer.bta=0.1", "Nearest: algorithm.explorer.beta"),
        ("+algorithm.wander.chanse=0.1", "Nearest: algorithm.wander.chance"),
        ("+experiment.gama=0.5", "Nearest: experiment.gamma"),
        ("experiment.gama=0.5", "Nearest: experiment.gamma"),
        ("+model.num_cell=[3]", "Nearest: model.num_cells"),
        ("+paper.bta=0.1", "Nearest: paper.beta"),
        ("+task.steps=8", "Nearest: task.max_steps"),
        ("experiment.loggers=[é]", "quote any text"),
    ],
)
def test_an_unknown_key_is_refused_with_the_nearest(override, message, cli):
    status, text = cli("run", "algorithm=eece", *PASS, override)
    assert status == 1 and message in text and not run_folder.find_runs(Path())


@pytest.mark.parametrize(
    "task", ["lbf/8x8_2p_2f_coop", "vmas/dispersion", "pettingzoo/simple_spread"]
)
def test_a_task_refuses_a_key_that_it_does_not_use(task):
    with pytest.raises(UserError, match=r"Unknown setting 'task\.max_step'.*task\.max_"):
        build(task=task_of(task, max_step=8))


def test_a_key_that_the_simulator_takes_is_applied():
    experiment = build(task=task_of("vmas/navigation", n_lidar_rays=3))
    assert experiment.observation_spec["agents", "observation"].shape[-1] == 6 + 3


def test_a_users_own_key_and_any_folder_name_are_taken(cli):
    overrides = ["+width=5", "model.num_cells=[${width}]", "hydra.run.dir=résumé (1)/${seed}"]
    assert cli("run", "algorithm=vdn_plus", *PASS, *overrides)[0] == 0
    assert open_run("résumé (1)/0", read_only=True).model_config.num_cells == [5]
    assert quote("init_from=é,it's", sweep=True) == r"init_from='é','it\'s'"
    assert quote("seed=range(3)", sweep=True) == "seed=range(3)"


@pytest.mark.parametrize(
    ("group", "text", "message"),
    [
        ("algorithm", "", "defaults: [qmix_plus, _self_]"),
        ("algorithm", "defaults: [eece, _self_]\nn_step: 3", "Nearest: algorithm.n_steps"),
        ("algorithm", "defaults: [ecee, _self_]", "Nearest: eece"),
        ("experiment", "default: [grid]\nlr: 0.1", "defaults: [offline, _self_]"),
        ("model", "", "defaults: [/model/layers/mlp@_here_, _self_]"),
    ],
)
def test_a_faulty_yaml_file_gets_a_message_that_names_the_cause(group, text, message, cli):
    Path("conf", group).mkdir(parents=True)
    Path("conf", group, "mine.yaml").write_text(text)
    choices = {"algorithm": "eece", "task": "grid/pass"} | {group: "mine"}
    small = [] if group == "experiment" else SMALL
    status, said = cli("run", *(f"{k}={v}" for k, v in choices.items()), *small, "-cd", "conf")
    assert status == 1 and message in said and len(said.splitlines()) <= 2
