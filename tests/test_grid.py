import math

import pytest
import torch
from torchrl.envs import check_env_specs

from benchmarl_explore.tasks.grid.env import GridEnv

UP, DOWN, LEFT, RIGHT = range(4)
MOVES = [(0, -1), (0, 1), (-1, 0), (1, 0)]
NAMES = ["push_box", "pass", "secret_room"]


def literal(name, state, actions):
    """The rules, one grid at a time. Returns the next state and success."""
    agents, rest = [tuple(state[:2]), tuple(state[2:4])], state[4:]
    targets = [
        (x + MOVES[a][0], y + MOVES[a][1]) for (x, y), a in zip(agents, actions, strict=True)
    ]
    size = {"push_box": 15, "pass": 30, "secret_room": 25}[name]

    def blocked(x, y):
        if name == "push_box":
            return abs(x - rest[0]) <= 1 and abs(y - rest[1]) <= 1
        if name == "pass":
            return x == 15 and not (rest[0] and 12 <= y <= 18)
        opened = any(
            door and abs(y - centre) <= 1 for door, centre in zip(rest, (4, 12, 20), strict=True)
        )
        return (x == 12 and not opened) or (x >= 12 and y in (8, 16))

    if name == "push_box" and actions[0] == actions[1] and all(blocked(*t) for t in targets):
        rest = [rest[0] + MOVES[actions[0]][0], rest[1] + MOVES[actions[0]][1]]
    agents = [
        old if blocked(*new) or not 0 <= min(new) <= max(new) < size else new
        for old, new in zip(agents, targets, strict=True)
    ]
    if name == "push_box":
        won = min(rest) == 1 or max(rest) == 13
    elif name == "pass":
        rest = [int(any(math.dist(a, s) <= 4.5 for a in agents for s in ((3, 24), (24, 3))))]
        won = all(x >= 16 for x, _ in agents)
    else:
        switches = [
            ((5, 20), [1, 1, 1]),
            ((20, 4), [1, 0, 0]),
            ((20, 12), [0, 1, 0]),
            ((20, 20), [0, 0, 1]),
        ]
        rest = next(
            (d for s, d in switches if any(math.dist(a, s) <= 1.5 for a in agents)), [0, 0, 0]
        )
        won = all(x >= 14 and y <= 9 for x, y in agents)
    return [*agents[0], *agents[1], *rest], won


@pytest.mark.parametrize("name", NAMES)
def test_random_states_follow_the_literal_rules(name):
    world = GridEnv(name, 1).world
    state = torch.randint(world.size, (20_000, len(world.start)))
    if name == "push_box":
        state[:, 4:] = torch.randint(2, 13, (20_000, 2))
        state[:, :4] = state[:, 4:].repeat(1, 2) + torch.randint(-2, 3, (20_000, 4))
        outside = (state[:, :4] - state[:, 4:].repeat(1, 2)).view(-1, 2, 2).abs().amax(2) > 1
        state = state[outside.all(1)]
    else:
        state[:, 4:] = torch.randint(2, state[:, 4:].shape)
    action = torch.randint(4, (len(state), 2))
    world.cells = state.numpy().copy()
    success = world.step(action.numpy())[2]
    result = list(zip(world.cells.tolist(), success.tolist(), strict=True))
    assert result == [
        literal(name, s, a) for s, a in zip(state.tolist(), action.tolist(), strict=True)
    ]
    assert any(won for _, won in result)


def test_a_scripted_team_wins_push_box():
    env = GridEnv("push_box", 1)
    data = env.reset()
    first = [UP] * 4 + [LEFT] * 8
    second = [UP] * 2 + [LEFT] * 10
    for actions in zip(first, second, strict=True):
        step, data = env.step_and_maybe_reset(
            data.set(("agents", "action"), torch.tensor([actions]))
        )
    after = step["next"]
    assert after["state"][0, 4:].tolist() == [1, 7]
    assert [
        after[key].item() for key in ("reward", "terminated", "truncated", ("info", "success"))
    ] == [1, 1, 0, 1]
    assert data["state"].tolist() == [[11, 11, 9, 9, 7, 7]]


@pytest.mark.parametrize("name", NAMES)
def test_specs_truncation_and_render(name):
    env = GridEnv(name, 3)
    check_env_specs(env)
    after = env.rollout(400)["next"]
    assert after.shape == (3, 300)
    assert after["truncated"][:, -1].all() and not after["terminated"].any()
    assert len(env.state_feature_names) == after["state"].shape[-1]
    image = env.render()
    assert image.shape == (12 * env.world.size, 12 * env.world.size, 3) and image.dtype == "uint8"
