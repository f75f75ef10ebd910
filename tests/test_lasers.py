import numpy as np
import pytest
import torch
from support import task_of, train

lle = pytest.importorskip("lle")


def make(level, count):
    task = task_of(f"lle/level_{level}", max_steps=78)
    return task, task.get_env_fun(count, False, 0, "cpu")()


def random_steps(env, current, count, random):
    for _ in range(count):
        mask = current["agents", "action_mask"].numpy()
        action = torch.from_numpy((random.random(mask.shape) * mask).argmax(-1))
        step, current = env.step_and_maybe_reset(current.set(("agents", "action"), action))
        yield step, current


@pytest.mark.parametrize("level", range(1, 7))
def test_play_equals_the_package_s_own_environment(level):
    (_, env), reference = make(level, 1), lle.level(level).obs_type("state").build()
    (seen, _), length, endings = reference.reset(), 0, set()
    for step, _ in random_steps(env, env.reset(), 1500, np.random.default_rng(0)):
        assert np.array_equal(step["agents", "observation"][0], seen.data)
        assert np.array_equal(step["agents", "action_mask"][0], seen.available_actions)
        expected, after = reference.step(step["agents", "action"][0].tolist()), step["next"]
        seen, length = expected.obs, length + 1
        assert np.array_equal(after["state"][0], expected.state.data)
        assert after["reward"].item() == expected.reward.item()
        assert after["terminated"].item() == expected.done
        assert after["truncated"].item() == (length == 78 and not expected.done)
        assert after["info", "success"].item() == (expected.info["exit_rate"] == 1)
        if after["done"]:
            (seen, _), length = reference.reset(), 0
            endings.add(after["terminated"].item())
    assert (level >= 3) in endings  # Random play runs out of time, or walks into a beam.
    assert len(env.state_feature_names) == seen.data.shape[-1]


def test_walking_to_the_exit_is_a_success():
    _, env = make(1, 1)
    current, (y, x) = env.reset(), env.episodes[0].world.exit_pos[0]
    start_y, start_x = env.episodes[0].world.agents_positions[0]
    sideways = lle.Action.EAST if x > start_x else lle.Action.WEST
    for move in [sideways] * abs(x - start_x) + [lle.Action.SOUTH] * (y - start_y):
        current["agents", "action"] = torch.tensor([[move.value]])
        step, current = env.step_and_maybe_reset(current)
    assert [step["next", k].item() for k in ("reward", "terminated", ("info", "success"))] == [
        2,
        1,
        1,
    ]


def test_specs_picture_and_a_saved_state_that_carries_on_exactly():
    (task, env), (_, other) = make(6, 8), make(6, 8)
    assert env.render().shape[2] == 3
    *_, (step, current) = random_steps(env, env.reset(), 30, np.random.default_rng(0))
    for spec in (env.full_observation_spec, env.full_reward_spec, env.full_done_spec):
        spec.assert_is_in(step["next"])
    torch.save(task.save_env(env), "state.pt")
    task.load_env(other, torch.load("state.pt", weights_only=True))
    runs = (random_steps(e, current.clone(), 80, np.random.default_rng(1)) for e in (env, other))
    assert all((first == second).all() for (first, _), (second, _) in zip(*runs, strict=True))


def test_it_trains():
    assert train("scout", "lle/level_6", max_n_frames=80).total_frames == 80
