import os
import subprocess
import sys

import jax
import numpy as np
import pytest
import torch
from benchmarl.environments import task_config_registry
from tensordict.nn import WrapModule as Act
from torchrl.envs import check_env_specs

from benchmarl_explore.tasks.smax.env import SmaxEnv
from benchmarl_explore.tasks.smax.simulator import Battles, make_raw


def charge(data):
    """Shoot the first enemy in range, or else move east."""
    attack = data["agents", "action_mask"][..., 5:]
    moving = torch.where(data["agents", "action_mask"][..., 1], 1, 4)
    return data.set(
        ("agents", "action"), torch.where(attack.any(-1), 5 + attack.byte().argmax(-1), moving)
    )


def test_the_wrapper_matches_jaxmarl_step_by_step():
    env = SmaxEnv("3m", 4, max_steps=100)
    battles = Battles("3m", False, 100)
    raw, data, returns, totals = battles.raw, env.reset(), torch.zeros(4), []
    for _ in range(150):
        key, before = battles.unpack([array[0] for array in env.carry])
        step, data = env.step_and_maybe_reset(charge(data))
        after = step["next"]
        actions = dict(zip(raw.agents, step["agents", "action"][0].int().numpy(), strict=True))
        observed, state, _, dones, _ = raw.step_env(jax.random.split(key)[1], before, actions)
        assert np.allclose(after["state"][0], observed["world_state"], atol=1e-4)
        assert np.allclose(after["agents", "observation"][0, 2], observed["ally_2"], atol=1e-4)
        assert (
            after["agents", "action_mask"][0, 1].tolist()
            == raw.get_avail_actions(state)["ally_1"].astype(bool).tolist()
        )
        assert after["terminated"][0] == bool(dones["__all__"])
        returns += after["reward"][:, 0]
        for index in after["done"][:, 0].nonzero().flatten():
            dead = after["state"][index, :60:10] == 0
            won = bool(dead[3:].all() and not dead[:3].all())
            assert returns[index] == 10 * dead[3:].sum() - 5 * dead[:3].sum() + 200 * won
            assert after["info", "success"][index] == won
            assert (data["state"][index, :60:10] == 1).all()
            totals.append(won)
            returns[index] = 0
    assert any(totals) and not all(totals)


def test_specs_time_limit_and_seeds():
    env = SmaxEnv("3m", 4, max_steps=7)
    check_env_specs(env)
    starts = []
    for seed in (1, 1, 2):
        env.set_seed(seed)
        starts.append(env.reset()["state"])
    assert starts[0].equal(starts[1]) and not starts[0].equal(starts[2])
    assert len(starts[0].unique(dim=0)) == 4
    after = env.rollout(
        20, Act(lambda data: data.set(("agents", "action"), torch.full((4, 3), 4)))
    )["next"]
    assert after.shape == (4, 7) and after["truncated"][:, -1].all()
    data = env.reset()
    moved = env.step(charge(data))["next"].set(
        "_reset", torch.tensor([[True], [False], [False], [False]])
    )
    kept, state = moved["state"].clone(), env.reset(moved)["state"]
    assert state[1:].equal(kept[1:]) and not state[0].equal(kept[0])
    battles = Battles("3m", False, 7)
    assert np.allclose(jax.vmap(battles.raw.get_world_state)(battles.unpack(env.carry)[1]), state)
    assert env.render().shape == (384, 384, 3)


def test_the_dense_reward_pays_for_damage():
    reward = SmaxEnv("3m", 4, dense_reward=True).rollout(15, Act(charge))["next", "reward"]
    assert reward.min() == 0 and 0 < reward[reward > 0].min() < 1


@pytest.mark.parametrize(
    "name", [name for name in task_config_registry if name.startswith("smax/")]
)
def test_every_map_has_a_name_for_each_feature(name):
    battles = Battles(name.split("/")[1], False, 100)
    facts, (observed, _) = battles.facts(), jax.eval_shape(battles.raw.reset, jax.random.PRNGKey(0))
    assert observed["ally_0"].shape == (facts["observation_size"],)
    assert observed["world_state"].shape == (len(set(facts["features"])),)


SECOND_PROCESS = """
import sys
from jaxlib.xla_client import generate_pjrt_gpu_plugin_options
from benchmarl_explore.tasks.smax.env import SmaxEnv
print(SmaxEnv("3m", 4, max_steps=100).reset()["state"].tolist())
print(generate_pjrt_gpu_plugin_options().get("preallocate"), "jaxmarl" in sys.modules)
"""


def test_a_second_process_traces_nothing_and_leaves_the_gpu_s_memory_alone():
    state = SmaxEnv("3m", 4, max_steps=100).reset()["state"].tolist()
    variables = {k: v for k, v in os.environ.items() if not k.startswith("XLA_PYTHON")}
    output = subprocess.check_output(
        [sys.executable, "-c", SECOND_PROCESS], env=variables, text=True
    )
    assert output.splitlines() == [str(state), "False False"]


def test_protoss_teams_are_mirrored_stalkers_and_zealots():
    generate = make_raw("protoss_5_vs_5").unit_type_generator.generate
    types = np.array(jax.vmap(generate)(jax.random.split(jax.random.key(0), 20)))
    assert set(types.ravel()) == {2, 3} and (types[:, :5] == types[:, 5:]).all()
