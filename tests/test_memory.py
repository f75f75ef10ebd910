"""A run that cannot fit is refused at once, and a checkpoint needs no second replay."""

import gc
import os

import psutil
import pytest
import torch
from support import build, task_of, train
from torch.profiler import ProfilerActivity, profile

from benchmarl_explore import UserError, open_run
from benchmarl_explore.experiment import checkpoints
from benchmarl_explore.experiment.loop import iterate


@pytest.fixture
def small_machine(monkeypatch):
    memory = psutil.virtual_memory()._replace(available=8 * 10**9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"evaluation_episodes": 10**6}, "evaluation_episodes=1000000"),
        (
            {"evaluation_episodes": 10**5, "task": task_of("grid/pass", max_steps=500)},
            "evaluation,",
        ),
        ({"off_policy_n_envs_per_worker": 10**6}, "n_envs_per_worker=1000000"),
        ({"algorithm": "mappo", "on_policy_n_envs_per_worker": 10**6}, "n_envs_per_worker=1000000"),
        ({"algorithm": "qmix", "task": task_of("grid/pass", max_steps=1e9)}, "task.max_steps"),
        ({"task": task_of("grid/pass", max_steps=1e9)}, "task.max_steps"),
        ({"off_policy_memory_size": 10**15, "buffer_device": "disk"}, "GB on disk"),
    ],
)
def test_an_oversized_run_is_refused(settings, message, small_machine):
    with pytest.raises(UserError, match=message):
        build(**settings)
    assert not os.listdir()


def is_mapped(path):
    return str(path) in {part.path for part in psutil.Process().memory_maps()}


def largest_allocation(action):
    with profile(activities=[ProfilerActivity.CPU], profile_memory=True) as profiler:
        action()
    return max(event.self_cpu_memory_usage for event in profiler.events())


@pytest.mark.parametrize(("algorithm", "device"), [("iql", "cpu"), ("iql", "disk")])
def test_a_checkpoint_is_written_and_read_without_copying_the_replay(algorithm, device):
    frames = 20_000
    experiment = build(
        algorithm,
        max_n_frames=frames,
        off_policy_n_envs_per_worker=2000,
        off_policy_collected_frames_per_batch=frames,
        off_policy_memory_size=10 * frames,
        buffer_device=device,
        evaluation=False,
    )
    iterate(experiment)
    observations = frames * 2 * 6 * 4
    assert largest_allocation(experiment._save_experiment) < observations / 2
    path = checkpoints.latest(experiment.folder_name)
    assert observations < path.stat().st_size < 10 * observations
    state = checkpoints.load(path, mapped=True)
    assert is_mapped(path)
    del state["groups"]["agents"]["buffer"]
    gc.collect()
    assert not is_mapped(path)  # Or else an optimiser would hold on to a deleted checkpoint.


def test_a_stock_buffer_is_restored_piece_by_piece(monkeypatch):
    monkeypatch.setattr("benchmarl_explore.experiment.serialization.PIECE_BYTES", 2000)
    first = train("iql", off_policy_memory_size=100)
    second = build(
        "iql", off_policy_memory_size=100, restore_file=str(checkpoints.latest(first.folder_name))
    )
    rows = (dict(e.replay_buffers["agents"].storage[:].items(True, True)) for e in (first, second))
    torch.testing.assert_close(*rows, atol=0, rtol=0)


@pytest.mark.parametrize("algorithm", ["scout", "tmae", "iql"])
def test_a_resumed_run_keeps_no_part_of_its_checkpoint(algorithm):
    """The file would stay on the disk once deleted, and a huge one would be written to."""
    folder = train(algorithm, max_n_frames=40).folder_name
    resumed = open_run(folder)
    gc.collect()
    assert len(resumed.replay_buffers["agents"]) and not is_mapped(checkpoints.latest(folder))
