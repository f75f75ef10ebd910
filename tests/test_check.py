"""``benchmarl check``, and task files of the user's own."""

import re
from pathlib import Path

import pytest
import yaml

from benchmarl_explore import run_folder


def check(cli, *arguments):
    status, said = cli("check", *arguments, "--seconds", 0.001)
    assert status == 0, said
    return re.sub(" +", " ", said)


def own(name, *settings):
    return "task=custom/pettingzoo", f"task.factory=habits:{name}", *settings


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        (
            own("Picture", "+task.kwargs.extra=true", "experiment.off_policy_memory_size=1000000"),
            ["task custom/picture", "agents: a, b", "view: [9, 9, 3] uint8", "model cnn"],
        ),
        (own("Late"), ["length 5\n", "returns 1\n", "Every random episode succeeded"]),
        (own("Picture"), ["state none: 486 features from the observations"]),
        (own("Late", "+task.kwargs.length=1500"), ["episodes none ended", "Nothing looks wrong"]),
        (
            ["task=custom/torchrl", "task.factory=habits:Clock", "+task.kwargs.length=-1"],
            ["If none ever does, set task.max_steps"],
        ),
        (own("Counters"), ["stage_late", "not reported", "state none", "Nothing looks wrong"]),
        (own("Masked", "+task.kwargs.where=row"), ["rule out 67% of the actions"]),
        (own("Dials", "task.max_steps=2"), ["2 x 3 discrete", "100% by a time limit"]),
        (own("Steer", "+task.kwargs.alike=true"), ["2 continuous, between -2 and 3"]),
        (own("Stated", "+task.kwargs.kind=broken"), ["state() is not used: AttributeError"]),
        (own("Careless"), ["observed NaN or infinity", "two different starts"]),
        (own("Walk", "experiment.off_policy_memory_size=1000000000000"), ["GB are free on cpu"]),
        (["task=grid/pass", "task.max_steps=5"], ["never changed door\n", "success 0 of"]),
        (["task=custom/vmas", "task.factory=habits:Timed"], ["9 discrete", "length 3\n"]),
    ],
)
def test_check_says_what_it_understood_and_what_looks_wrong(cli, arguments, lines):
    said = check(cli, *arguments)
    assert [line for line in lines if line not in said] == [], said
    assert not any(Path().iterdir())


def task_file(name, text):
    (path := Path("conf/task", f"{name}.yaml")).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("maze", "factory: habits:Walk"),
        ("maze", "env_id: habits:Tuples-v0"),
        ("maze", "defaults: [custom/torchrl, _self_]\nfactory: habits:Clock"),
        ("maze", "defaults: [custom/vmas@_here_, _self_]\nfactory: habits:Timed"),
        ("custom/maze", "factory: habits:Walk"),
    ],
)
def test_a_task_file_names_the_task(cli, name, text):
    task_file(name, text)
    said = check(cli, "--config-dir", "conf", f"task={name}", "task.max_steps=2")
    assert "task custom/maze\n" in said and "length 2\n" in said


def test_a_task_file_trains_and_its_mistakes_are_named(cli):
    task_file("maze", "factory: habits:Picture\nkwargs: {extra: true}")
    task_file("typo", "factory: habits:Walk\nmax_step: 3")
    small = ["max_n_frames=16", "evaluation=false", "off_policy_n_optimizer_steps=1"]
    run = ["run", "algorithm=qmix", "-m", "-cd", "conf", *(f"experiment.{s}" for s in small)]
    status, said = cli(*run, "task=maze")
    assert status == 0, said
    (folder,) = run_folder.find_runs(Path("multirun"))
    assert folder.name.startswith("qmix_maze_cnn")
    assert "-1" not in yaml.dump(run_folder.read_record(folder)["experiment"]["config"])
    assert "Nearest: task.max_steps" in cli(*run, "task=typo")[1]
