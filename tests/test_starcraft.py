"""TorchRL's real wrapper around a double of smacv2. None of this has met the game."""

import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from benchmarl.environments import task_config_registry
from benchmarl.experiment import Experiment
from support import build, evaluations, task_of, train
from torchrl.envs import Compose, TransformedEnv, step_mdp

from benchmarl_explore import UserError, tasks
from benchmarl_explore.tasks.smac import BattleEnv

DOUBLES = Path(__file__).parent / "doubles"
NAMES = [name for name in task_config_registry if name.startswith("smac")]
REAL = find_spec("smacv2") is not None


@pytest.fixture
def game(monkeypatch, tmp_path):
    for folder in ("Versions", "Maps/SMAC_Maps"):
        (tmp_path / "game" / folder).mkdir(parents=True)
    monkeypatch.setenv("SC2PATH", str(tmp_path / "game"))
    monkeypatch.syspath_prepend(DOUBLES)
    monkeypatch.setattr("torchrl.envs.libs.smacv2._has_smacv2", True)
    real = {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith("smacv2")}
    yield
    for name in ("smacv2", "smacv2.env"):
        sys.modules.pop(name, None)
    sys.modules.update(real)


def make(name):
    task = tasks.extend(task_of(name))
    env = task.get_env_fun(1, False, 0, "cpu")()
    return task, TransformedEnv(env, Compose(*task.get_env_transforms(env)))


def play(env, *actions):
    data, steps = env.reset(), []
    for action in actions:
        if callable(action):
            action(env.base_env._env)
            continue
        steps.append(env.step(data.set(("agents", "action"), torch.tensor(action)))["next"])
        data = step_mdp(data)
    return [
        (s["reward"].item(), *(s[k].item() for k in ("terminated", "truncated", tasks.SUCCESS)))
        for s in steps
    ]


def test_every_task_builds_and_hides_last_actions(game):
    assert len(NAMES) == 15 + 15 + 10
    for name in NAMES:
        task, env = make(name)
        names = task.feature_names(env)
        assert names.count(None) == env.n_agents * env.n_actions
        assert len(names) == env.reset()["state"].shape[0]


def test_sparse_rewards_and_endings(game):
    _, env = make("smac_sparse/3m")
    env.base_env._env.danger = 0

    def kill_ally(battle):
        battle.allies[2] = 0

    assert play(env, [6, 6, 7], kill_ally, [7, 8, 0], [8, 1, 0]) == [
        (10, False, False, False),
        (5, False, False, False),
        (210, True, False, True),
    ]
    assert play(env, *[[1, 1, 1]] * 60)[-1] == (0, False, True, False)
    assert play(env, lambda battle: battle.allies.fill(0), [0, 0, 0]) == [(-15, True, False, False)]


def test_an_empty_info_truncates_and_takes_nothing_back(game):
    _, env = make("smac_sparse/3m")
    env.base_env._env.danger = 0
    steps = play(env, [6, 6, 1], lambda battle: setattr(battle, "fails_next_step", True), [1, 1, 1])
    assert steps == [(10, False, False, False), (0, False, True, False)]


@pytest.mark.parametrize(
    ("algorithm", "task", "settings"),
    [
        ("eece", "smacv2/protoss_5_vs_5", {}),
        ("eece", "smacv2/protoss_5_vs_5", {"host": Experiment}),
        ("tmae", "smacv2_sparse/zerg_5_vs_5", {}),
        ("qmix", "smacv2/terran_5_vs_5", {}),
        ("vdn", "smac_sparse/3m", {}),
        (
            "tmae",
            "smac_sparse/3m",
            {"parallel_collection": True, "off_policy_n_envs_per_worker": 2},
        ),
    ],
)
def test_training(game, algorithm, task, settings):
    experiment = train(algorithm, task, "gru", off_policy_init_random_frames=40, **settings)
    assert len(evaluations(experiment.folder_name)[-1]["success"]) == 2
    if algorithm == "eece":
        assert len(experiment.algorithm.groups["agents"].layout.team.features) == 130 - 55


def test_without_the_game_it_stops_and_names_the_alternative(game, monkeypatch):
    monkeypatch.setenv("SC2PATH", "nowhere")
    with pytest.raises(UserError, match=r"(?s)StarCraft II.*nowhere.*task=smax/protoss_5_vs_5"):
        build("eece", "smacv2/protoss_5_vs_5")


@pytest.mark.skipif(not REAL, reason="smacv2 is not installed")
@pytest.mark.parametrize("name", NAMES)
def test_the_double_has_the_real_packages_sizes(name, monkeypatch):
    monkeypatch.setattr(BattleEnv, "_init_env", lambda self: None)  # It would start the game.
    real = make(name)[1]
    double = runpy.run_path(DOUBLES / "smacv2" / "env.py")["StarCraft2Env"](**task_of(name).config)
    for fact in ("n_agents", "n_enemies", "n_actions", "episode_limit"):
        assert getattr(real, fact) == getattr(double, fact)
    for fact in ("get_obs_size", "get_state_size", "get_state_feature_names"):
        assert getattr(real, fact)() == getattr(double, fact)()
