"""Noise is scaled down on its way to the networks."""

import torch
from support import task_of, train, transitions
from test_scout import team, walks
from torch.testing import assert_close

from benchmarl_explore import open_run
from benchmarl_explore.bonuses import FeatureNovelty
from benchmarl_explore.data.noise import damp_noise
from benchmarl_explore.data.normalizers import Standardizer


def shares(standardizer):
    return standardizer.inverse * standardizer.scale


def damped(values, noise):
    standardizer = Standardizer(values.shape[-1])
    standardizer.update(values)
    damp_noise(standardizer, values, noise)
    return standardizer


def test_copies_of_noise_in_any_units_are_divided_by_their_number_until_the_next_update():
    noise, signal = torch.randn(500, 300, dtype=torch.float64), torch.randn(500, 2)
    a, b, c = (noise[:, index, None].expand(-1, 2) for index in (0, 1, 299))
    own = noise[:, 2:4]  # Each agent sees noise of its own.
    mixed = torch.stack([a[:, 0], signal[:, 1]], 1)  # Only one sees noise there.
    columns = [signal, 1e12 + a, -1e-20 * b, c, own, a + signal, mixed, torch.ones(500, 2)]
    standardizer = damped(values := torch.stack(columns, 2), noise)
    assert_close(shares(standardizer), torch.tensor([1, 0.25, 0.25, 0.25, 0.25, 1, 1, 0]))
    standardizer.update(values)
    assert_close(shares(standardizer), torch.tensor([1.0] * 7 + [0]))


def test_a_lone_clock_keeps_its_size():
    values = torch.stack([torch.arange(100.0), torch.randn(100)], 1)
    assert_close(shares(damped(values[:, None], values[:, :1])), torch.ones(2))


def test_an_ignored_feature_is_noise_only_after_5000_steps():
    bonus, found = FeatureNovelty(team(7)), []
    for batch in walks(0, batches=12):
        bonus.observe(batch)
        found.append(bonus.noisy_features().tolist())
    assert not any(found[5]) and found[-1] == [False] * 3 + [True] * 4


def test_an_ignored_feature_that_seldom_changes_is_not_noise():
    bonus, state = FeatureNovelty(team(2)), torch.zeros(200_000, 2)
    after = (torch.rand(200_000, 2) < torch.tensor([0.013, 0.3])).float()
    bonus.observe(transitions(state, torch.randint(3, (200_000, 1)), next_state=after))
    assert not bonus.active.any()
    assert bonus.noisy_features().tolist() == [False, True]


def test_scouts_networks_get_a_sixteenth_of_sixteen_noisy_features_and_so_does_a_stored_run():
    task = task_of("grid/rooms", twist="clutter", max_steps=50)
    sizes = {"off_policy_n_envs_per_worker": 32, "off_policy_collected_frames_per_batch": 3200}
    sizes |= {"off_policy_memory_size": 4000, "max_n_frames": 22_400}
    run = train("scout", task, evaluation=False, **sizes)
    for experiment in (run, open_run(run.folder_name)):
        for standardizer in experiment.losses["agents"].standardizers.values():
            assert_close(shares(standardizer)[:4], torch.ones(4))
            assert_close(shares(standardizer)[-16:], torch.full((16,), 1 / 16))
