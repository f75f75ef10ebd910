"""The units model against a plain loop, its symmetries, and under each kind of algorithm."""

from dataclasses import replace

import pytest
import torch
from support import build, evaluations, train, weights
from torchrl.envs import ExplorationType, set_exploration_type

from benchmarl_explore import UnitsConfig, UserError, model_preset, open_run
from benchmarl_explore.experiment.export import export_policies
from benchmarl_explore.networks.units import UnitNetwork

SMALL = UnitsConfig(unit_size=3, plain_actions=2, code_size=4, width=8)


def network_and_inputs(seed, mates=2):
    """Three targets. About a third of the units are out of sight."""
    torch.manual_seed(seed)
    blocks = torch.randn(20, mates + 3, 3) * (torch.rand(20, mates + 3, 1) > 0.3)
    return UnitNetwork(mates, 3, 5, SMALL), blocks, torch.randn(20, 5)


def values(network, blocks, rest):
    return network(torch.cat([blocks.flatten(1), rest], 1))


@pytest.mark.parametrize("mates", [0, 2])
def test_it_matches_a_loop_over_the_units_in_sight(mates):
    network, blocks, rest = network_and_inputs(0, mates)
    for got, units, own in zip(values(network, blocks, rest), blocks, rest, strict=True):
        own, codes = network.own(own), torch.zeros(mates + 3, 4)
        for index, unit in enumerate(units):
            if unit.any() and index < mates:
                codes[index] = (3 * unit @ network.encoders[0] + own[:4]).relu()
            elif unit.any():
                place = network.places[index - mates, 0]
                codes[index] = (3 * unit @ network.encoders[1] + own[4:8] + place).relu()
        sums = torch.cat([codes[:mates].sum(0), codes[mates:].sum(0)])
        out = network.trunk((network.pooled(sums / 2) + own[8:]).relu()[None])[0]
        expected = torch.cat([out[:2], 0.3 * codes[mates:] @ out[3:]]) + out[2]
        torch.testing.assert_close(got, expected)


@pytest.mark.parametrize("seed", range(3))
def test_values_follow_their_targets_and_ignore_the_order_of_teammates(seed):
    network, blocks, rest = network_and_inputs(seed)
    network.places.data.zero_()
    shuffled = values(network, blocks[:, [1, 0, 4, 2, 3]], rest)
    torch.testing.assert_close(shuffled, values(network, blocks, rest)[:, [0, 1, 4, 2, 3]])


@pytest.mark.parametrize("algorithm", ["scout", "qmix", "mappo"])
def test_it_trains_reopens_and_exports(algorithm, tmp_path):
    model = model_preset("smax/5m_vs_6m")
    assert model == UnitsConfig.get_from_yaml()
    experiment = build(algorithm, "smax/3m", model, evaluation_episodes=4)
    before = weights(experiment)
    experiment.run()
    assert evaluations(experiment.folder_name) and not weights(experiment).equal(before)
    reopened = open_run(experiment.folder_name)
    assert weights(reopened).equal(weights(experiment))
    (path,) = export_policies(reopened, tmp_path / "export", batch=4)
    data, program = reopened.test_env.reset(), torch.export.load(path)
    inputs = {name: data["agents", name] for name in program.example_inputs[0][0]}
    with set_exploration_type(ExplorationType.DETERMINISTIC):
        assert program.module()(inputs)["action"].equal(reopened.policy(data)["agents", "action"])


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({}, {}, "model.plain_actions=5"),
        ({"plain_actions": 2}, {}, "model.unit_size=13"),
        ({"width": 0}, {}, "model.width=0"),
        ({}, {"share_policy_params": False}, "share_policy_params"),
    ],
)
def test_a_task_that_does_not_fit_is_refused(changes, settings, message):
    with pytest.raises(UserError, match=message):
        train("qmix_plus", "grid/pass", replace(UnitsConfig.get_from_yaml(), **changes), **settings)
