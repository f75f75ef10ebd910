import numpy as np
import pytest
import torch
from support import build, task_of, train, weights
from test_resume import interrupted
from torchrl.envs import check_env_specs

from benchmarl_explore import UserError, experiment_preset, open_run
from benchmarl_explore.tasks.grid.env import WORLDS, GridEnv
from benchmarl_explore.tasks.grid.twists import MOVES, TWISTS

WAIT, EAST, WEST, SOUTH, NORTH = range(5)
NAMES = ["rooms", "rooms_continuous", "relay", "relay_continuous"]
every_task = pytest.mark.parametrize("name", NAMES)
every_twist = pytest.mark.parametrize("twist", TWISTS)


def started(name, twist="plain", count=1, places=None):
    world = WORLDS[name](count, twist)
    world.reset(np.ones(count, bool))
    if places is not None:
        world.positions[:] = places
    return world


def act(world, moves):
    moves = np.broadcast_to(moves, world.positions.shape[:2])
    return world.step(moves if world.n_actions else MOVES[moves].astype(np.float32))


def reading(world, feature):
    return world.state()[0, list(world.features).index(feature)]


def towards(cell, goal):
    (x, y), (gx, gy) = cell, goal
    return SOUTH if y < gy else NORTH if y > gy else EAST if x < gx else WEST if x > gx else WAIT


def cross(world, index, agent):
    cells = world.cells()[index]
    if cells[agent, 0] == 10:
        return EAST
    if agent == 0 and (cells[1:, 0] <= 10).any():
        return towards(cells[agent], (2, 15))
    return towards(cells[agent], (15, 4) if cells[agent, 0] > 10 else (11, world.door_y[index, 0]))


def tow(world, index, agent):
    if world.towing[index, agent]:
        crate = world.crate[index] + world.pending[index].sum(0)
        return towards(crate, crate.clip((15, 2), (19, 6)))
    if world.towing[index].any() or not world.charge[index, agent]:
        return WAIT
    return towards(world.cells()[index, agent], world.crate[index] - 1)


def scripted(world):
    plan = cross if hasattr(world, "door_y") else tow
    return [
        [
            towards(cells[agent], [(8, 1), (1, 9)][stage])
            if world.twist == "stages" and stage < 2
            else plan(world, index, agent)
            for agent in range(world.n_agents)
        ]
        for index, (cells, stage) in enumerate(zip(world.cells(), world.stage, strict=True))
    ]


def win_rate(world, step):
    live = np.ones(len(world.steps), bool)
    wins = 0
    for _ in range(100):
        reward, over, won = step(world)
        assert (over & (reward > 9))[won].all()
        wins, live = wins + (won & live).sum(), live & ~over
    return wins / len(live)


@every_task
@every_twist
def test_a_scripted_team_wins_and_random_play_does_not(name, twist):
    count = 30 if twist in ("slip", "shuffled") else 1
    rate = win_rate(started(name, twist, count), lambda world: act(world, scripted(world)))
    assert rate >= (0.9 if twist == "slip" else 1)
    world = started(name, twist, 1000)
    shape = world.positions.shape[: 2 if world.n_actions else 3]
    assert win_rate(world, lambda world: world.step(world.random_actions(shape))) <= 0.001


@every_task
@pytest.mark.parametrize(
    ("twist", "places", "moves", "rewards", "ends"),
    [
        ("plain", [(4, 4), (0, 0)], [[EAST, WEST]], [0], False),
        ("toll", [(0, 0), (0, 19)], [[WAIT, EAST], [WEST, SOUTH]], [-0.01, -0.05], False),
        ("decoy", [(4, 4), (0, 0)], [[EAST, WAIT], [WAIT, WAIT]], [1, 0], False),
        ("drip", [(4, 4), (0, 0)], [[EAST, WAIT], [WAIT, WAIT], [EAST, WAIT]], [0.02, 0.02, 0], 0),
        ("exit", [(4, 4), (0, 0)], [[EAST, WAIT]], [1], True),
        ("pit", [(0, 0), (6, 5)], [[WAIT, SOUTH]], [-1], True),
    ],
)
def test_what_each_twist_pays(name, twist, places, moves, rewards, ends):
    world = started(name, twist, places=places)
    cost = 0 if world.n_actions else 0.01
    for move, expected in zip(moves, rewards, strict=True):
        reward, over, won = act(world, move)
        assert reward[0] == pytest.approx(expected - cost * np.count_nonzero(move))
    assert over[0] == ends and not won[0]


@pytest.mark.parametrize("name", NAMES[:2])
def test_only_an_open_door_lets_an_agent_through_the_wall(name):
    for y in range(20):
        for holder, is_open in (((4, 15), True), ((15, 4), True), ((5, 15), False)):
            world = started(name, places=[holder, (9, y)])
            for move in (WAIT, EAST, EAST):
                act(world, [WAIT, move])
            assert world.cells()[0, 1, 0] == (11 if is_open and 9 <= y <= 11 else 9)


def test_delay_holds_back_the_mechanism_by_three_steps():
    rooms, relay = started("rooms", "delay", places=(2, 14)), started("relay", "delay", 1, (2, 14))
    doors, crates = [], []
    for first, second in [(SOUTH, WAIT), (NORTH, EAST), *[(WAIT, WAIT)] * 3]:
        act(rooms, [first, WAIT]), act(relay, [second, WAIT])
        doors.append(reading(rooms, "door")), crates.append(reading(relay, "crate_x"))
    assert doors == [0, 0, 0, 1, 0] and crates == [3, 3, 3, 3, 4]


@pytest.mark.parametrize(("name", "feature"), [("rooms", "door"), ("relay", "agent_0_towing")])
def test_the_mechanism_works_only_after_both_levers_in_order(name, feature):
    world, seen = started(name, "stages"), []
    for lever in ((1, 9), (8, 1), (8, 1), (1, 9), (8, 1)):
        world.positions[:] = (2, 15), lever
        act(world, WAIT)
        seen.append((reading(world, "stage"), reading(world, feature)))
    assert seen == [(0, 0), (1, 0), (1, 0), (2, 1), (2, 1)]


def test_the_lottery_pays_half_of_the_time_and_only_once():
    paid = []
    for seed in range(100):
        world = started("rooms", "lottery", places=[(4, 4), (0, 0)])
        world.random = np.random.default_rng(seed)
        paid.append([act(world, move)[0][0] for move in ([EAST, WAIT], [WAIT, WAIT])])
    first, second = np.transpose(paid)
    assert set(first) == {0, 1} and 35 < first.sum() < 65 and not second.any()


def test_fog_hides_what_is_more_than_five_cells_away():
    world = started("rooms", "fog", places=[(4, 10), (5, 16)])
    assert world.observe(world.state())[0].tolist() == [[4, 10, -1, -1, -1], [-1, -1, 5, 16, -1]]
    world.positions[0, 1] = 5, 15
    assert world.observe(world.state())[0].tolist() == [[4, 10, 5, 15, -1], [4, 10, 5, 15, 0]]


@every_task
def test_the_random_twists(name):
    world = started(name, "tv", 2)
    act(world, [[EAST, EAST], [EAST, WAIT]])
    assert (world.state()[:, -4:] != 0).sum(1).tolist() == [0, 4]
    world = started(name, "slip", 2000)
    act(world, WAIT)
    expected = 0.2 * (0.8 if world.n_actions else 1)
    assert (world.positions != 2).any(-1).mean() == pytest.approx(expected, abs=0.02)
    assert len(np.unique(started(name, "shuffled", 50).state(), axis=0)) > 45


def test_clutter_drifts_whatever_the_agents_do():
    world = started("rooms", "clutter", 500)
    for _ in range(4):
        act(world, EAST)
    redrawn, drifting = np.split(world.state()[:, -16:], [4], axis=1)
    assert not redrawn.any() and drifting.std() == pytest.approx(0.2, rel=0.05)


@pytest.mark.parametrize("twist", ["plain", "three"])
def test_the_relay_needs_every_agent(twist):
    world = started("relay", twist)
    world.charge[:, -1] = 0
    assert win_rate(world, lambda world: act(world, scripted(world))) == 0


def test_a_diagonal_tow_costs_two_units_so_that_one_agent_cannot_finish():
    world = started("relay_continuous", places=[(3, 14), (0, 0)])
    act(world, WAIT)
    for _ in range(12):
        _, _, won = world.step(np.array([[[1.0, -1.0], [0, 0]]]))
        assert not won.any()
    assert world.crate.tolist() == [[11, 6]] and world.charge.tolist() == [[0, 16]]


def test_continuous_actions_are_bounded_cost_energy_and_slide_along_walls():
    world = started("rooms_continuous", places=[(9, 3), (2, 2)])
    reward, *_ = world.step(np.array([[[5, 0.25], [-0.5, 0.5]]]))
    assert world.positions.tolist() == [[[9, 3.25], [1.5, 2.5]]]
    assert reward[0] == pytest.approx(-0.01 * (1 + 0.0625 + 0.5))
    seen = world.observe(world.state())[0, 0]
    assert seen == pytest.approx([*(4 * x / 19 - 2 for x in (9, 3.25, 1.5, 2.5)), -2], abs=1e-6)


def played(env, actions):
    current, steps = env.restart(torch.zeros(3, 1, dtype=torch.bool)), []
    for action in actions:
        step, current = env.step_and_maybe_reset(current.set(("agents", "action"), action))
        steps.append(step)
    return torch.stack(steps, 1)


@every_task
@every_twist
def test_specs_pictures_and_a_saved_state_that_carries_on_exactly(name, twist):
    env, other = (GridEnv(name, 3, 12, seed=seed, twist=twist) for seed in (0, 1))
    check_env_specs(env)
    assert len(env.state_feature_names) == env.reset()["state"].shape[-1]
    assert env.render().shape == (240, 240, 3)
    env.world.positions[0] = 2, 14
    actions = env.full_action_spec["agents", "action"].rand((30,))
    played(env, actions[:5])
    torch.save(env.get_state(), "state.pt")
    other.set_state(torch.load("state.pt", weights_only=True))
    first = played(env, actions[5:])
    assert first["next", "done"].any() and (first == played(other, actions[5:])).all()


def test_the_shortcut_step_gives_what_torchrl_s_gives():
    env, other = (GridEnv("rooms", 3, 4, twist="shuffled") for _ in range(2))
    expected = env.rollout(10, break_when_any_done=False)
    other.reset()
    result = played(other, expected["agents", "action"].unbind(1))
    assert set(result.keys(True, True)) == set(expected.keys(True, True))
    assert (result == expected).all()


@pytest.mark.parametrize(
    ("algorithm", "name"), [("scout", "rooms"), ("tmae", "relay"), ("masac", "rooms_continuous")]
)
def test_training_counts_the_visits_of_three_agents(algorithm, name):
    experiment = train(algorithm, task_of(f"grid/{name}", twist="three"), max_n_frames=80)
    (visits,) = experiment.folder_name.parent.rglob("visits.npy")
    assert np.load(visits).sum((1, 2)).tolist() == [80] * 3
    assert experiment_preset(f"grid/{name}").max_n_frames == 300_000


@pytest.mark.parametrize(("name", "twist"), [("rooms", "slip"), ("relay", "shuffled")])
def test_a_resumed_run_equals_an_unbroken_one(name, twist):
    task = task_of(f"grid/{name}", twist=twist)
    resumed = open_run(interrupted("qmix_plus", task, at=40))
    resumed.run()
    assert weights(resumed).equal(weights(train("qmix_plus", task)))


def test_a_mistyped_twist_is_named():
    with pytest.raises(UserError, match=r"task\.twist 'tol'.*toll"):
        build(task=task_of("grid/rooms", twist="tol"))
