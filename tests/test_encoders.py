"""Images and graphs in front of a recurrent core, other kinds of action, and wide states."""

from dataclasses import replace

import pytest
import torch
from benchmarl.models import CnnConfig, GnnConfig, SequenceModelConfig
from support import algorithm_config, build, learn, model_config, toy, weights
from torch.testing import assert_close

from benchmarl_explore import open_run
from benchmarl_explore.data.actions import Continuous, Factored
from benchmarl_explore.data.encoding import StateEncoding


def cnn():
    return replace(CnnConfig.get_from_yaml(), cnn_num_cells=[4], cnn_strides=2, mlp_num_cells=[16])


def gnn():
    pytest.importorskip("torch_geometric")
    return GnnConfig.get_from_yaml()


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("encoder", [cnn, gnn])
def test_every_weight_of_an_encoder_before_a_gru_trains_acts_and_is_saved(encoder, shared):
    task = toy("Picture", flatten=False) if encoder is cnn else toy("Cue")
    model = SequenceModelConfig([encoder(), model_config("gru")], [8])
    experiment = build("vdn_plus", task, model, share_policy_params=shared)
    policy, data = experiment.group_policies["agents"], experiment.test_env.reset().reshape(-1)
    before = {name: weight.clone() for name, weight in policy.agents.named_parameters()}
    inputs = policy.inputs([data["agents", "observation"]], torch.zeros(len(data), 2).long())
    features = policy.agents.encoder(*inputs)
    experiment.run()
    assert any(name.startswith("encoder.") for name in before)
    assert not [name for name, new in policy.agents.named_parameters() if new.equal(before[name])]
    assert not policy.agents.encoder(*inputs).equal(features)
    reopened = open_run(experiment.folder_name, trust=["toys"], read_only=True)
    assert weights(reopened).equal(weights(experiment))
    assert_close(reopened.group_policies["agents"].values(data), policy.values(data))
    stored = experiment.replay_buffers["agents"].storage.fields["observation"]
    expected = (torch.uint8, (2, 20, 20, 3)) if encoder is cnn else (torch.float32, (2, 4))
    assert (stored.dtype, stored.shape[1:]) == expected


def test_a_cnn_before_a_gru_remembers_a_picture():
    model = SequenceModelConfig([cnn(), model_config("gru", 32)], [16])
    assert learn("vdn_plus", toy("Picture", 3, flatten=False), model, frames=1600) == 1


@pytest.mark.parametrize(("algorithm", "task"), [("qmix_plus", "Aim"), ("vdn_plus", "Dials")])
def test_actions_with_several_dimensions_are_learnt(algorithm, task):
    assert learn(algorithm, toy(task), frames=1600) == 1


def test_each_dimension_of_an_action_is_a_head_unless_that_is_turned_off():
    configs = (algorithm_config("vdn_plus", factor_actions=on) for on in (True, False))
    spaces = (build(c, toy("Dials")).algorithm.groups["agents"].layout.actions for c in configs)
    assert [space.head_sizes for space in spaces] == [[2, 3], [6]]


def test_choices_decode_to_the_environments_actions():
    choices = torch.cartesian_prod(torch.arange(2), torch.arange(3))
    dials, box = Factored([2, 3]), Continuous([0, -4], [1, 2])
    assert dials.decode(choices).tolist() == list(range(6))
    assert dials.embed(torch.arange(6)).view(6, 2, 3).argmax(-1).equal(choices)
    assert box.decode(torch.tensor([[0, 2], [1, 1]])).tolist() == [[0, 2], [0.5, -1]]
    assert box.embed(torch.tensor([0.0, 2])).tolist() == [-1, 1]


def test_a_small_state_is_kept_and_a_large_image_is_averaged():
    vector, image = torch.randn(5, 2, 7), torch.randint(256, (5, 2, 32, 32, 2), dtype=torch.uint8)
    assert StateEncoding([(7,)], 2, 8192)([vector], [5]).equal(vector.flatten(1))
    assert StateEncoding([(32, 32, 2)], 2, None).size == 4096
    blocks = image.float().view(5, 2, 8, 4, 8, 4, 2).mean((3, 5)).permute(0, 1, 4, 2, 3)
    assert_close(StateEncoding([(32, 32, 2)], 2, 8192)([image], [5]), blocks.flatten(1))


def test_a_wide_state_is_sketched_the_same_way_in_every_run_and_keeps_its_distances():
    states = torch.rand(20, 10_000)
    first, second = (StateEncoding([(10_000,)], 1, 8192)([states], [20]) for _ in range(2))
    assert first.shape == (20, 256) and first.equal(second)
    assert_close(torch.pdist(first), torch.pdist(states), atol=0, rtol=0.2)
