"""Rows carry (environment, episode, step) as their observation, so any mix-up shows."""

import pytest
import torch
from tensordict import TensorDict

from benchmarl_explore.data.lanes import Lanes
from benchmarl_explore.data.replay import Sampling, TeamReplay


def stream(batches, steps=5, envs=3, paying=()):
    episode, step = torch.zeros(2, envs, dtype=torch.long)
    for _ in range(batches):
        rows = []
        for _ in range(steps):
            done = (torch.rand(envs) < 0.2) | (step == 7)
            now = torch.stack([torch.arange(envs), episode, step], 1)
            paid = torch.tensor([tuple(row[:2]) in paying for row in now.tolist()])
            after = {"observation": now + torch.tensor([0, 0, 1]), "step": step + 1}
            row = {"observation": now, "step": step, "reward": 1.0 * (done & paid), "done": done}
            rows.append(TensorDict(row | {"terminated": done, "next": after}, [envs]))
            episode, step = episode + done, (step + 1) * ~done
        yield torch.stack(rows, 1)


def make(lane=24, folder=None, **sampling):
    lanes = Lanes([lane] * 3 + [20], torch.device("cpu"), folder)
    return TeamReplay(lanes, Sampling(**{"frames": 200, "steps": 4} | sampling))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("steps", [1, 4, None])
def test_windows_follow_one_episode_however_often_the_rings_wrap(seed, steps):
    torch.manual_seed(seed)
    replay = make(steps=steps, success_fraction=0.3)
    for rows in stream(25, paying=[(1, n) for n in range(30)]):
        replay.extend(rows)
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
        replay.extend(rows)
    origin = replay.sample()["observation"][:, 0, :2]
    assert (origin == torch.tensor([2, 1])).all(1).sum() in (49, 50)
    assert (origin[:, 1] > 20).sum() >= 150


def test_the_reserve_rests_once_success_is_usual():
    replay = make(success_fraction=0.25)
    for rows in stream(20, paying=[(env, n) for env in range(3) for n in range(99)]):
        replay.extend(rows)
    replay.storage.fields["observation"][-20:] = -1
    assert replay.storage.head[-1] > 20 and replay.sample()["observation"].min() >= 0


def test_priorities_steer_sampling_and_weights_undo_it():
    replay, batches = make(lane=200, frames=4000, steps=1, priority=(1.0, 1.0)), stream(3)
    replay.extend(next(batches))
    windows = replay.sample()
    windows["td_error"] = torch.where(windows["observation"][..., 0] == 0, 9.0, 1.0)
    replay.update_tensordict_priority(windows)
    replay.extend(next(batches))  # New rows get the highest priority.
    first = replay.sample()[:, 0]
    low = replay.storage.fields["priority"][first["index"]] < 2
    assert low.float().mean() == pytest.approx(10 / (10 + 20 * 9), abs=0.015)
    assert first["weight"][low].unique().tolist() == pytest.approx([1])
    assert first["weight"][~low].mean() == pytest.approx(1 / 9, abs=1e-4)


@pytest.mark.parametrize("on_disk", [False, True])
def test_state_holds_only_what_was_written_and_restores_it(tmp_path, on_disk):
    replay, copy = make(lane=5000), make(lane=5000, folder=tmp_path / "rows" if on_disk else None)
    for rows in stream(4):
        replay.extend(rows)
    state = replay.state_dict()
    assert len(state["storage"]["rows"]["valid"]) < 100
    copy.load_state_dict(state)
    samples = []
    for own in (replay, copy):
        torch.manual_seed(1)
        samples.append(own.sample())
    assert len(copy) == 60 and (samples[0] == samples[1]).all()
