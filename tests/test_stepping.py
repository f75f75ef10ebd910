"""Our ways of stepping environments give what TorchRL's do, key for key."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch
import vmas
from benchmarl.environments import VmasTask
from support import build, task_of, toy, train
from tensordict import LazyStackedTensorDict
from torchrl.data import Unbounded
from torchrl.envs import (
    Compose,
    MarlGroupMapType,
    RewardScaling,
    RewardSum,
    TensorDictPrimer,
    TransformedEnv,
)
from torchrl.envs.libs.vmas import VmasWrapper
from vmas.scenarios.dispersion import Scenario

from benchmarl_explore import metrics
from benchmarl_explore.experiment import randomness, stepping
from benchmarl_explore.tasks import extend
from benchmarl_explore.tasks.vmas_env import FastVmasEnv, Simulator


def assert_same(ours, theirs, key=()):
    assert type(ours) is type(theirs), key
    if isinstance(ours, torch.Tensor):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=0, equal_nan=True, msg=str(key))
    elif isinstance(ours, LazyStackedTensorDict):
        for pair in zip(ours.tensordicts, theirs.tensordicts, strict=True):
            assert_same(*pair, key)
    else:
        assert (ours.shape, ours.device) == (theirs.shape, theirs.device), key
        assert set(ours.keys()) == set(theirs.keys()), key
        for name, value in ours.items():
            assert_same(value, theirs.get(name), (*key, name))


def use_torchrl(monkeypatch):
    monkeypatch.setattr(stepping, "stepper", lambda env, restart=True: env.step_and_maybe_reset)
    monkeypatch.setattr(stepping, "stack", torch.stack)


@torch.no_grad()
def collected(experiment):
    """Two batches. In VMAS the worlds' clocks differ, so that they end at different steps."""
    collector = experiment.collector
    with randomness.isolated(0):
        first = collector.collect(3, 0)
        if "vmas" in experiment.environment_name:
            collector.env.base_env._env.steps += torch.arange(4) % 3
        second = collector.collect(13, first.numel())
    return first, second


RAGGED = {"group_map": MarlGroupMapType.ALL_IN_ONE_GROUP}
SETTINGS = {"custom/vmas": {"factory": "toys:Reach", "max_steps": 7}}
CASES = [
    ("scout", "grid/pass", "gru"),
    ("qmix", "grid/pass", "gru"),
    ("eece", "vmas/dispersion", "mlp"),
    ("mappo", "vmas/navigation", "lstm"),
    ("iql", "vmas/simple_tag", "mlp"),
    ("qmix", "lbf/8x8_2p_2f_coop", "mlp"),
    ("qmix_plus", "custom/vmas", "mlp"),
]


@pytest.mark.parametrize("case", CASES, ids="-".join)
def test_direct_stepping_gives_torchrls_batches_and_episodes(case, monkeypatch):
    def played(direct):
        algorithm, name, model = case
        experiment = build(algorithm, task_of(name, **SETTINGS.get(name, {})), model)
        for env in (experiment.collector.env, experiment.test_env):
            assert isinstance(stepping.stepper(env), stepping.DirectStep) == direct
        results = [*collected(experiment), *experiment.play(0)]
        experiment.close()
        return results

    ours = played(direct=True)
    assert ours[1]["next", "done"].any()
    use_torchrl(monkeypatch)
    for pair in zip(ours, played(direct=False), strict=True):
        assert_same(*pair)


def test_direct_stepping_takes_agents_that_differ_in_shape():
    task = extend(task_of("vmas/simple_adversary", max_steps=3, **RAGGED))

    def played(stepper):
        env = task.get_env_fun(3, False, 0, "cpu")()
        env = TransformedEnv(env, Compose(*task.get_env_transforms(env), RewardSum()))
        data, step, steps = env.reset(), stepper(env), []
        env.base_env._env.steps += torch.arange(3)
        for _ in range(4):
            transition, data = step(data.update(env.full_action_spec.zero()))
            steps.append(transition)
        return stepping.stack(steps, 1)

    ours = played(lambda env: stepping.DirectStep(env, restart=True))
    assert isinstance(ours["agents"], LazyStackedTensorDict)
    assert_same(ours, played(lambda env: env.step_and_maybe_reset))


def test_a_policy_gets_its_own_outputs_back():
    experiment = build("qmix_plus", "vmas/dispersion")

    def counting(data):
        return experiment.actor(data).set("calls", data.get("calls", torch.zeros(4)) + 1)

    def calls(step, clocks):
        data, seen = env.reset(), []
        env.base_env._env.steps += clocks
        for _ in range(9):
            seen.append(data := counting(data))
            data = step(data)[1]
        return torch.stack([data["calls"] for data in seen])

    env = experiment.collector.env
    for clocks in (0, torch.arange(4)):
        assert_same(calls(stepping.stepper(env), clocks), calls(env.step_and_maybe_reset, clocks))
    experiment.close()


@pytest.mark.parametrize(
    "make",
    [
        lambda: RewardScaling(0, 2),
        lambda: TensorDictPrimer(noise=Unbounded(1), random=True, expand_specs=True),
        lambda: TensorDictPrimer(one=Unbounded(1), default_value=1.0, expand_specs=True),
        lambda: type("Mine", (TensorDictPrimer,), {})(zero=Unbounded(1), expand_specs=True),
    ],
)
def test_any_other_transform_is_left_to_torchrl(make):
    env = TransformedEnv(task_of("grid/pass").get_env_fun(3, False, 0, "cpu")(), make())
    assert stepping.stepper(env) == env.step_and_maybe_reset


def test_evaluation_does_not_reset_finished_worlds(monkeypatch):
    task = task_of("vmas/dispersion", n_agents=1, n_food=1, food_radius=0.7)
    experiment = build(task=task, evaluation_episodes=16)
    scenario = experiment.test_env.scenario
    monkeypatch.setattr(scenario, "reset_world_at", reset := Mock(wraps=scenario.reset_world_at))
    ours = experiment.play(0)
    assert reset.call_count == 1
    assert len({len(episode) for episode in ours}) > 1
    use_torchrl(monkeypatch)
    for pair in zip(ours, experiment.play(0), strict=True):
        assert_same(*pair)
    assert reset.call_count > 2
    experiment.close()


def test_evaluation_lets_finished_simulators_rest(monkeypatch):
    experiment = build(task=toy("Corridor", length=1), evaluation_episodes=8)
    members = experiment.test_env.members
    for member in members:
        monkeypatch.setattr(member, "step", Mock(wraps=member.step))
    experiment.config.evaluation_deterministic_actions = False
    ours = experiment.play(0)
    lengths = [len(episode) for episode in ours]
    assert [member.step.call_count for member in members] == lengths
    assert len(set(lengths)) > 1
    use_torchrl(monkeypatch)
    for pair in zip(ours, experiment.play(0), strict=True):
        assert_same(*pair)
    experiment.close()


QUICKER = {"sampling": {"grid_spacing": 0.5}}
VMAS = [(name, False, QUICKER.get(name, {})) for name in (t.name.lower() for t in VmasTask)] + [
    ("navigation", True, {}),
    ("simple_adversary", False, RAGGED),
    ("simple_reference", True, {}),
    ("football", True, {"dict_obs": True, "n_blue_agents": 2, "n_red_agents": 1}),
]


@pytest.mark.parametrize(("name", "continuous", "changes"), VMAS)
def test_our_vmas_environment_equals_torchrls(name, continuous, changes):
    stock = task_of(f"vmas/{name}", max_steps=3, **changes)

    def played(task):
        env = task.get_env_fun(4, continuous, 0, "cpu")()
        torch.manual_seed(0)
        data, steps = env.reset(), []
        env._env.steps += torch.tensor([0, 1, 0, 1])
        for _ in range(4):
            step, data = env.step_and_maybe_reset(data.update(env.full_action_spec.rand()))
            steps.append(step)
        return env.specs, [*steps, env.reset()]

    (our_specs, ours), (their_specs, theirs) = played(extend(stock)), played(stock)
    assert our_specs == their_specs
    for pair in zip(ours, theirs, strict=True):
        assert_same(*pair)


def test_a_users_scenario_keeps_its_own_numpy_generator():
    class Windy(Scenario):
        def pre_step(self):
            self.world.agents[0].state.vel += np.random.normal()

    def played(wrapper, make):
        env = wrapper(make(Windy(), num_envs=2, seed=0))
        data = env.reset().update(env.full_action_spec.zero())
        np.random.normal()
        return env.step(data)

    assert_same(played(FastVmasEnv, Simulator), played(VmasWrapper, vmas.make_env))


@pytest.mark.parametrize("action", [-1, 9])
def test_vmas_refuses_an_action_out_of_range(action):
    env = extend(task_of("vmas/dispersion")).get_env_fun(2, False, 0, "cpu")()
    with pytest.raises(IndexError):
        env.step(env.reset().set(("agents", "action"), torch.full((2, 4), action)))


def test_coverage_does_not_depend_on_how_many_states_are_hashed_at_once(monkeypatch):
    def seen():
        experiment = train(task="vmas/dispersion", max_n_frames=40, evaluation=False)
        return experiment.callbacks[0].coverage.seen

    whole = seen()
    monkeypatch.setattr(metrics, "CHUNK", 200)
    assert whole.sum() > 4 and torch.equal(seen(), whole)
