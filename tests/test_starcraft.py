"""Each test runs on a double of smacv2 and, if it is installed, on the real package.

Either way the game's process is a ``Battlefield``. None of this has met the game.
"""

import runpy
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from battlefield import ALLY, ENEMY, OWN_TYPES, Battlefield
from benchmarl.environments import task_config_registry
from benchmarl.experiment import Experiment
from support import build, evaluations, task_of, train
from torchrl.envs import Compose, TransformedEnv, step_mdp

from benchmarl_explore import UserError, experiment_preset, tasks, yaml_files

DOUBLES = Path(__file__).parent / "doubles"
NAMES = [name for name in task_config_registry if name.startswith("smac")]
needs_real = pytest.mark.skipif(find_spec("smacv2") is None, reason="smacv2 is not installed")
only_real = pytest.mark.parametrize("game", [pytest.param("real", marks=needs_real)], indirect=True)
both_kinds = pytest.mark.parametrize("name", ["smac_sparse/3m", "smacv2/protoss_5_vs_5"])
NO_OP, STOP = 0, 1  # 6 and above attack.


def forget(prefixes):
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.startswith(prefixes)}


def replace_the_process(monkeypatch):
    from pysc2 import maps, run_configs
    from pysc2.lib import protocol

    def run_config(version):
        # smacv2 asks for the map just before it starts the process.
        start = lambda **options: Battlefield(asked[-1], protocol.ConnectionError)  # noqa: E731
        return SimpleNamespace(version=version, map_data=lambda path: b"", start=start)

    asked, get = [], maps.get
    monkeypatch.setattr(maps, "get", lambda name: asked.append(name) or get(name))
    monkeypatch.setattr(run_configs, "get", run_config)


@pytest.fixture(params=["double", pytest.param("real", marks=needs_real)])
def game(request, monkeypatch, tmp_path):
    for folder in ("Versions", "Maps/SMAC_Maps"):
        (tmp_path / "game" / folder).mkdir(parents=True)
    monkeypatch.setenv("SC2PATH", str(tmp_path / "game"))
    monkeypatch.setattr("torchrl.envs.libs.smacv2._has_smacv2", True)
    Battlefield.started, Battlefield.failures = [], []
    if request.param == "real":
        replace_the_process(monkeypatch)
        yield request.param
        return
    monkeypatch.syspath_prepend(DOUBLES)
    modules = ("smacv2", "benchmarl_explore.tasks.smac.game")
    real = forget(modules)
    yield request.param
    forget(modules)
    sys.modules.update(real)


def make(name):
    task = tasks.extend(task_of(name))
    env = task.get_env_fun(1, False, 0, "cpu")()
    return task, TransformedEnv(env, Compose(*task.get_env_transforms(env)))


def kill(owner, count=None):
    """An event that removes a side's first units, in the order of their types."""
    units = sorted(Battlefield.started[-1].units, key=lambda unit: unit.unit_type)
    Battlefield.started[-1].kill([unit.tag for unit in units if unit.owner == owner][:count])


def play(env, *actions):
    data, steps = env.reset(), []
    for action in actions:
        if callable(action):
            action()
            continue
        steps.append(env.step(data.set(("agents", "action"), torch.tensor(action)))["next"])
        data = step_mdp(data)
    return [
        (s["reward"].item(), *(s[k].item() for k in ("terminated", "truncated", tasks.SUCCESS)))
        for s in steps
    ]


def flawless(env):
    return play(env, lambda: kill(ENEMY), [STOP] * env.n_agents)


def test_every_task_plays_twice_and_hides_last_actions(game):
    assert len(NAMES) == 15 + 15 + 10
    for name in NAMES:
        task, env = make(name)
        names = task.feature_names(env)
        assert names.count(None) == env.n_agents * env.n_actions
        assert len(names) == env.reset()["state"].shape[0]
        best = 20 if name.startswith("smacv2/") else 200 + 10 * env.n_enemies
        for _ in range(2):
            assert flawless(env) == [(pytest.approx(best), True, False, True)]


def test_sparse_rewards_and_endings(game, monkeypatch):
    monkeypatch.setattr(Battlefield, "deadly", False)
    _, env = make("smac_sparse/3m")
    assert play(env, [6, 6, 7], lambda: kill(ALLY, 1), [STOP, 7, 8], [NO_OP, 8, STOP]) == [
        (10, False, False, False),
        (5, False, False, False),
        (210, True, False, True),
    ]
    assert play(env, *[[STOP] * 3] * 60)[-1] == (0, False, True, False)
    assert play(env, lambda: kill(ALLY), [STOP] * 3) == [(-15, True, False, False)]


def test_a_team_of_medivacs_has_lost(game):
    _, env = make("smac_sparse/mmm2")
    assert play(env, lambda: kill(ALLY, 9), [STOP] * 10) == [(-45, True, False, False)]


def test_a_team_of_medivacs_has_lost_in_smacv2(game):
    _, env = make("smacv2_sparse/terran_20_vs_20")
    column = env.get_state_feature_names().index
    for _ in range(20):
        state = env.reset()["state"]
        fighters = [i for i in range(20) if not state[column(f"ally_unit_type_{i}_bit_2")]]
        tags = [env.agents[index].tag for index in fighters]
        steps = play(env, lambda tags=tags: Battlefield.started[-1].kill(tags), [STOP] * 20)
        assert steps == [(-5 * len(fighters), True, False, False)]
        if len(fighters) < 20:
            return
    pytest.fail("No team had a medivac.")


@pytest.mark.parametrize("name", ["2s3z", "1c3s5z", "mmm2"])
def test_the_first_smac_s_allies_have_their_types(game, name):
    _, env = make(f"smac_sparse/{name}")
    state, column = env.reset()["state"], env.get_state_feature_names().index
    for index, unit in env.agents.items():
        assert state[column(f"ally_unit_type_{index}_bit_{unit.unit_type - OWN_TYPES}")] == 1


@only_real
def test_on_the_first_smac_s_maps_a_distant_enemy_hides_no_other(game):
    _, env = make("smac_sparse/3m")
    env.reset()
    Battlefield.started[-1].units[-1].pos.x = 31
    play(env, [STOP] * 3)
    env.obs_enemies[:], env.enemy_tags[:] = 0, [None] * 3
    columns = [env.get_obs_feature_names().index(f"enemy_health_{index}") for index in range(3)]
    assert env.get_obs()[0, columns].tolist() == [1, 1, 0]


def test_a_lost_connection_truncates_and_takes_nothing_back(game):
    _, env = make("smac_sparse/3m")
    steps = play(env, [6, 6, STOP], lambda: Battlefield.failures.append("connection"), [STOP] * 3)
    assert steps == [(10, False, False, False), (0, False, True, False)]
    assert flawless(env) == [(230, True, False, True)]


@both_kinds
@pytest.mark.parametrize("failure", ["spawn", "connection"])
@pytest.mark.parametrize("earlier_battles", [0, 1])
def test_a_failed_reset_is_tried_again(game, name, failure, earlier_battles):
    _, env = make(name)
    for _ in range(earlier_battles):
        flawless(env)
    if failure == "spawn" or earlier_battles or "v2" in name:  # Else a reset takes no step.
        Battlefield.failures.append(failure)
    assert flawless(env) == [(pytest.approx(20 if "v2" in name else 230), True, False, True)]
    assert not Battlefield.failures
    assert sum(process.running for process in Battlefield.started) == 1


def test_a_game_that_cannot_start_a_battle_is_reported(game):
    Battlefield.failures += ["spawn"] * 5
    with pytest.raises(UserError, match=r"5 times.*3m"):
        make("smac_sparse/3m")[1].reset()
    assert not any(process.running for process in Battlefield.started)


@both_kinds
def test_a_reset_during_the_first_battle_changes_nothing(game, name):
    _, env = make(name)
    play(env, [STOP] * env.n_agents)
    assert flawless(env)[0][0] == pytest.approx(20 if "v2" in name else 230)
    assert len(Battlefield.started) == 1


@both_kinds
def test_evaluation_starts_one_battle_for_each_episode(game, name):
    experiment = build("qmix_plus", name, evaluation_episodes=3, off_policy_n_envs_per_worker=1)
    experiment.evaluate()
    experiment.evaluate()
    (process,) = Battlefield.started
    assert process.battles in (6, 7)  # The next one may have been started already.


@both_kinds
def test_the_picture_shows_both_sides(game, name):
    _, env = make(name)
    env.reset()
    colours = set(map(tuple, env.render(mode="rgb_array").reshape(-1, 3).tolist()))
    assert colours == {(245, 245, 240), (0, 114, 178), (213, 94, 0)}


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
    if game == "real" and "parallel_collection" in settings:
        pytest.skip("A worker would start the real game.")
    experiment = train(algorithm, task, "gru", off_policy_init_random_frames=40, **settings)
    assert len(evaluations(experiment.folder_name)[-1]["success"]) == 2
    if algorithm == "eece":
        assert len(experiment.algorithm.groups["agents"].layout.team.features) == 130 - 55


def test_without_the_game_it_stops_and_names_the_alternative(game, monkeypatch):
    monkeypatch.setenv("SC2PATH", "nowhere")
    with pytest.raises(UserError, match=r"(?s)StarCraft II.*nowhere.*task=smax/protoss_5_vs_5"):
        build("eece", "smacv2/protoss_5_vs_5")


def test_football_baselines_keep_exploring_as_in_the_paper():
    assert experiment_preset("grf/academy_corner").exploration_eps_end == 0.05
    assert "Figs. 4 and 14" in (yaml_files.CONF / "study" / "eece_football.yaml").read_text()


@only_real
def test_the_double_has_the_real_packages_sizes(game):
    kind = runpy.run_path(DOUBLES / "smacv2/env/starcraft2/starcraft2.py")["StarCraft2Env"]
    for name in NAMES:
        real, double = make(name)[1], kind(**task_of(name).config)
        for fact in ("n_agents", "n_enemies", "n_actions", "episode_limit", "map_type"):
            assert getattr(real, fact) == getattr(double, fact)
        for fact in ("get_obs_size", "get_state_size", "get_state_feature_names"):
            assert getattr(real, fact)() == getattr(double, fact)()
