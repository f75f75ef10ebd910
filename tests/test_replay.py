"""Rows carry (environment, episode, step) as their observation, so any mix-up shows."""

import pytest
import torch
from tensordict import TensorDict

from benchmarl_explore.data.statistics import TrainingStats
from benchmarl_explore.replay import Replay, Sampling, Storage


def stream(batches, steps=5, envs=3, paying=(), longest=8):
    episode, step = torch.zeros(2, envs, dtype=torch.long)
    for _ in range(batches):
        rows = []
        for _ in range(steps):
            done = (torch.rand(envs) < 1.6 / longest) | (step == longest - 1)
            now = torch.stack([torch.arange(envs), episode, step], 1)
            pays = torch.tensor([tuple(row[:2]) in paying for row in now.tolist()])
            after = {"observation": now + torch.tensor([0, 0, 1]), "step": step + 1}
            row = {"observation": now, "step": step, "reward": 1.0 * (done & pays), "done": done}
            rows.append(TensorDict(row | {"terminated": done, "next": after}, [envs]))
            episode, step = episode + done, (step + 1) * ~done
        yield torch.stack(rows, 1)


def make(ring=24, folder=None, **sampling):
    storage = Storage([ring] * 3 + [20], torch.device("cpu"), folder)
    return Replay(storage, Sampling(**{"frames": 200, "steps": 4} | sampling), TrainingStats(3))


def add(replay, rows):
    best = replay.stats.update(rows["reward"], rows["step"], rows["done"])
    replay.add(dict(rows.exclude("next", "done")), dict(rows["next"]), rows["done"], best)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("steps", [1, 4, None])
def test_windows_follow_one_episode_however_often_the_rings_wrap(seed, steps):
    torch.manual_seed(seed)
    replay = make(steps=steps, success_fraction=0.3)
    for rows in stream(25, paying=[(1, n) for n in range(30)]):
        add(replay, rows)
        windows = replay.sample(2)
        seen, valid = windows["observation"], windows["valid"][:, :-1]
        assert valid[:, 0].all()
        assert ((seen[:, 1:] - seen[:, :-1])[valid] == torch.tensor([0, 0, 1])).all()
        if steps is None:  # Every trained row has its whole history in the window.
            assert not seen[:, 0, 2].any()
            assert (valid[:, :-1] | (seen[:, 1:-1, 2] == 0))[valid[:, 1:]].all()


def test_one_success_stays_in_use_after_the_rest_is_overwritten():
    replay = make(success_fraction=0.25)
    for rows in stream(60, paying=[(2, 1)]):
        add(replay, rows)
    origin = replay.sample()["observation"][:, 0, :2]
    assert (origin == torch.tensor([2, 1])).all(1).sum() in (49, 50)
    assert (origin[:, 1] > 20).sum() >= 150


@pytest.mark.parametrize(
    ("steps", "usual", "share"),
    [(1, -1.0, 2 / 13), (None, 0.0, 1 / 6), (1, 1.0, 1), (None, 3.0, 1)],
)
def test_the_reserve_is_drawn_evenly_from_its_unusual_episodes_or_its_best(steps, usual, share):
    replay, step = make(frames=48_000, steps=steps, success_fraction=1.0), torch.arange(2)
    step, replay.stats.recent_scores = step.expand(3, 2), torch.tensor([usual])
    # The last of these episodes wraps round the reserve's 20 rows, over the first one's first step.
    for gains in ([1.0, 1, 1], [1.0, 1, 1], [0.0, 0, 3]):
        reward, done = torch.tensor([[-1.0, gain] for gain in gains]), step == 1
        rows = {"step": step, "reward": reward, "gain": reward[:, 1:].expand(3, 2)}
        replay.add(rows, {"step": step + 1}, done, done & (reward > 0))
    gain = replay.sample()["gain"][:, 0]
    assert (gain == 3).float().mean().item() == pytest.approx(share, abs=0.025)


def test_the_reserve_rests_once_success_is_usual():
    replay = make(success_fraction=0.25)
    for rows in stream(20, paying=[(env, n) for env in range(3) for n in range(99)]):
        add(replay, rows)
    replay.storage.fields["observation"][-20:] = -1
    assert replay.storage.head[-1] > 20 and replay.sample()["observation"].min() >= 0


def test_priorities_steer_sampling_and_weights_undo_it():
    replay, batches = make(ring=200, frames=4000, steps=1, priority=(1.0, 1.0)), stream(3)
    add(replay, next(batches))
    windows = replay.sample()
    windows["td_error"] = torch.where(windows["observation"][..., 0] == 0, 9.0, 1.0)
    replay.update_tensordict_priority(windows)
    add(replay, next(batches))  # New rows get the highest priority.
    first = replay.sample()[:, 0]
    low = replay.storage.fields["priority"][first["index"]] < 2
    assert low.float().mean() == pytest.approx(10 / (10 + 20 * 9), abs=0.015)
    assert first["weight"][low].unique().tolist() == pytest.approx([1])
    assert first["weight"][~low].mean() == pytest.approx(1 / 9, abs=1e-4)


@pytest.mark.parametrize("on_disk", [False, True])
def test_state_holds_only_what_was_written_and_restores_it(tmp_path, on_disk):
    replay, copy = make(ring=5000), make(ring=5000, folder=tmp_path / "rows" if on_disk else None)
    for rows in stream(4):
        add(replay, rows)
    state = replay.state_dict()
    assert sum(map(len, state["storage"]["rows"]["valid"])) < 100
    copy.load_state_dict(state)
    samples = []
    for each in (replay, copy):
        torch.manual_seed(1)
        samples.append(each.sample())
    assert len(copy) == 60 and (samples[0] == samples[1]).all()


@pytest.mark.parametrize("on_disk", [False, True])
def test_saving_copies_no_row(tmp_path, on_disk):
    replay = make(ring=5000, folder=tmp_path / "rows" if on_disk else None)
    for rows in stream(4):
        add(replay, rows)
    for name, pieces in replay.state_dict()["storage"]["rows"].items():
        table = replay.storage.fields[name]
        for piece in pieces:
            assert table.data_ptr() <= piece.data_ptr() < table.data_ptr() + table.nbytes
            assert piece.untyped_storage().nbytes() == piece.nbytes


@pytest.mark.parametrize("on_disk", [False, True])
@pytest.mark.parametrize("steps", [4, None])
def test_rings_grow_for_long_episodes_and_lose_no_row(tmp_path, on_disk, steps):
    replay = make(folder=tmp_path / "rows" if on_disk else None, steps=steps, success_fraction=0.3)
    played, paying = [], [(env, n) for env in range(3) for n in range(30)]
    for rows in stream(60, paying=paying, longest=150):
        add(replay, rows)
        played += rows["observation"].flatten(0, 1).tolist()
        fields = replay.storage.fields
        stored = set(map(tuple, fields["observation"][fields["valid"]].tolist()))
        for env, episode, step in rows["observation"][:, -1].tolist():
            assert {(env, episode, earlier) for earlier in range(step + 1)} <= stored
        windows = replay.sample()
        change = windows["observation"].diff(dim=1)[windows["valid"][:, :-1]]
        assert (change == torch.tensor([0, 0, 1])).all()
    assert stored <= set(map(tuple, played)) and replay.storage.size.min() > replay.longest > 100
    assert not on_disk or len(list(tmp_path.glob("rows/*"))) == 1
